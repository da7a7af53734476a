#include "analyzer/waits/inference.h"

#include "analyzer/mpi/worlds.h"
#include "analyzer/waits/closed_streams.h"
#include "analyzer/waits/pauses.h"
#include "analyzer/waits/poll_wakers.h"
#include "analyzer/waits/polls.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// How long a thread may take to be gone after its end.
constexpr int64_t kTearDownNs = 100 * kMillisecond;

// The end of a process closes its pipes, which is how many libraries wait for one.
void infer_joins(const Recording& recording, Graph& graph) {
  std::map<int, std::multimap<int64_t, ThreadId>> ends;  // by the parent process
  for (const Process& process : recording.processes) {
    if (process.parent != kNone && !process.threads.empty())
      ends[process.parent].emplace(recording.threads[process.threads[0]].end_ns(),
                                   process.threads[0]);
  }
  for (const auto& [process, children] : ends) {
    for (const ThreadId thread : recording.processes[process].threads) {
      for (Wait& wait : graph.threads[thread].waits) {
        auto child = children.upper_bound(wait.end_ns);
        if (wait.kind != Wait::kOutside || child == children.begin() ||
            (--child)->first < std::max(wait.start_ns, wait.end_ns - kTearDownNs))
          continue;
        wait = {wait, Wait::kWoken, Through::Join, {child->second, child->first}};
        wait.is_inferred = wait.is_remote = true;
      }
    }
  }
}

// A program's buffered output is written as it ends, inside the C library, where no wrapper sees
// it. It may have been started through a shell or a wrapper.
void infer_last_output(const Recording& recording, Graph& graph) {
  std::map<int, std::multimap<int64_t, ThreadId>> ends;  // by each ancestor that may need them
  const auto reads_unexplained = [](const Wait& wait) {
    return wait.kind == Wait::kOutside && wait.through == Through::Pipe;
  };
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    if (std::ranges::any_of(graph.threads[thread].waits, reads_unexplained))
      ends[recording.threads[thread].process];
  }
  for (const Process& process : recording.processes) {
    for (ProcessId above = process.parent; above != kNone && !process.threads.empty();
         above = recording.processes[above].parent) {
      if (const auto own = ends.find(above); own != ends.end())
        own->second.emplace(recording.threads[process.threads[0]].end_ns(), process.threads[0]);
    }
  }
  for (const auto& [process, below] : ends) {
    for (const ThreadId thread : recording.processes[process].threads) {
      for (Wait& wait : graph.threads[thread].waits) {
        const auto next = below.lower_bound(wait.end_ns - kCallSlackNs);
        if (!reads_unexplained(wait) || next == below.end() ||
            next->first - wait.end_ns > std::min(kTearDownNs, wait.length_ns() / 4) ||
            recording.threads[next->second].start_ns() > wait.end_ns)
          continue;
        wait = {
            wait, Wait::kWoken, Through::Pipe, {next->second, std::min(next->first, wait.end_ns)}};
        wait.is_inferred = true;
      }
    }
  }
}

// A parent may wait in a call that is not wrapped, such as wait() or sigsuspend(). If it was seen
// blocked when its child ended, in no known wait, it has waited for that child.
void infer_unwrapped_joins(const Recording& recording, Graph& graph) {
  std::map<int, std::multimap<int64_t, ThreadId>> ends;  // by the parent's thread
  for (const Process& process : recording.processes) {
    if (process.threads.empty()) continue;
    const ThreadId child = process.threads[0];
    if (const ThreadId parent = starter_of(recording, child); parent != kNone)
      ends[parent].emplace(recording.threads[child].end_ns(), child);
  }
  for (const auto& [parent, children] : ends) {
    const Thread& own = recording.threads[parent];
    const std::vector<Round>& rounds = recording.agent_of(parent).rounds;
    const auto seen_ns = [&](const StateSample& seen) {
      return seen.round < count_of(rounds) ? rounds[seen.round].time_ns : INT64_MAX;
    };
    const auto is_blocked = [](const StateSample& seen) {
      return seen.state == spool::State::OnWorker || seen.state == spool::State::Asleep;
    };
    std::vector<Wait> found;
    for (const auto& [end_ns, child] : children) {
      const auto next = std::ranges::lower_bound(own.state_samples, end_ns, {}, seen_ns);
      const auto first =
          std::find_if_not(std::reverse_iterator(next), own.state_samples.rend(), is_blocked)
              .base();
      const auto event = first_after(own.waits.events, end_ns - 1);
      const TimeSpan* burst = graph.burst_at(end_ns);
      if (first == next || burst == nullptr || own.uses_mpi ||
          (event != own.waits.events.end() && event->start_ns < end_ns))
        continue;
      const int64_t start_ns =
          std::max({seen_ns(*first), burst->start_ns, recording.threads[child].start_ns(),
                    event != own.waits.events.begin() ? event[-1].end_ns : 0});
      found.push_back(
          {{start_ns, end_ns}, Wait::kWoken, Through::Join, {child, end_ns}, kNone, true});
    }
    std::ranges::copy(found, std::back_inserter(graph.threads[parent].waits));
  }
}

// MPI_Finalize holds each rank until the last has come.
void add_last_meetings(const Measurements& model, Graph& graph) {
  for (const World& world : find_worlds(model.recording)) {
    Meeting meeting;
    for (const auto& [number, process] : world.processes) {
      const auto rank = model.mpi.ranks.find(process);
      if (rank != model.mpi.ranks.end() && rank->second.finalized)
        meeting.arrivals.push_back(
            {model.recording.processes[process].threads[0], rank->second.end_ns});
    }
    if (meeting.arrivals.size() < 2) continue;
    std::ranges::sort(meeting.arrivals, {}, &Moment::time_ns);
    const Moment last = meeting.arrivals.back();
    for (const Moment& each : meeting.arrivals) {
      meeting.leavers.push_back({each.thread, last.time_ns});
      graph.threads[each.thread].waits.push_back(
          {{each.time_ns, last.time_ns}, Wait::kWoken, Through::Mpi, last});
    }
    graph.meetings.push_back(std::move(meeting));
  }
  graph.put_in_order();
}

}  // namespace

void infer_waits(const Measurements& model, const Roles& roles, Graph& graph) {
  infer_unwrapped_joins(model.recording, graph);
  add_last_meetings(model, graph);
  infer_last_output(model.recording, graph);
  infer_joins(model.recording, graph);
  infer_closers(model.recording, roles, graph);
  infer_poll_wakers(model.recording, graph);
  infer_script_polls(model, graph);
  infer_polls(model, roles, graph);
}

}  // namespace perfwrap::model
