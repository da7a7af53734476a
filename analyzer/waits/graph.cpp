#include "analyzer/waits/graph.h"

namespace perfwrap::model {

const Wait* ThreadGraph::wait_at(int64_t time_ns) const {
  const auto found = first_after(waits, time_ns);
  return found != waits.end() && found->start_ns <= time_ns ? &*found : nullptr;
}

const TimeSpan* Graph::burst_at(int64_t time_ns) const {
  const auto found = first_after(bursts, time_ns - 1);
  return found != bursts.end() && found->start_ns <= time_ns ? &*found : nullptr;
}

void Graph::put_in_order() {
  for (ThreadGraph& thread : threads) {
    std::ranges::stable_sort(thread.waits, {}, &TimeSpan::start_ns);
    std::ranges::stable_sort(thread.holds, {}, &TimeSpan::start_ns);
    std::ranges::stable_sort(thread.hand_overs, {}, &TimeSpan::start_ns);
    int64_t free_from_ns = INT64_MIN;
    for (Wait& wait : thread.waits) {
      wait.start_ns = std::max(wait.start_ns, free_from_ns);
      free_from_ns = std::max(free_from_ns, wait.end_ns);
      wait.waker.time_ns = std::min(wait.waker.time_ns, wait.end_ns);
    }
    std::erase_if(thread.waits, [](const Wait& wait) { return wait.length_ns() <= 0; });
  }
}

std::vector<TimeSpan> joined(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::start_ns);
  std::vector<TimeSpan> result;
  for (const TimeSpan& span : spans) {
    if (!result.empty() && span.start_ns <= result.back().end_ns) {
      result.back().end_ns = std::max(result.back().end_ns, span.end_ns);
    } else if (span.length_ns() > 0) {
      result.push_back(span);
    }
  }
  return result;
}

ChannelKey channel_key(const Recording& recording, ThreadId thread, uint64_t channel) {
  const waits::Medium medium = waits::medium_of(channel);
  return {medium == waits::Medium::Tcp      ? kNone
          : medium == waits::Medium::Memory ? int{recording.threads[thread].process}
                                            : int{recording.process_of(thread).node},
          channel};
}

Through through_of(uint64_t channel) {
  return waits::medium_of(channel) >= waits::Medium::LocalSocket ? Through::Socket : Through::Pipe;
}

ThreadId starter_of(const Recording& recording, ThreadId thread) {
  if (const ThreadId creator = recording.threads[thread].creator; creator != kNone) return creator;
  const Process& own = recording.process_of(thread);
  if (!recording.is_main(thread)) return own.threads[0] != thread ? own.threads[0] : kNone;
  return own.parent != kNone && !recording.processes[own.parent].threads.empty()
             ? recording.processes[own.parent].threads[0]
             : kNone;
}

}  // namespace perfwrap::model
