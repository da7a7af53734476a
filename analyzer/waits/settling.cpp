#include "analyzer/waits/settling.h"

#include "analyzer/waits/inference.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// How far one stage may run ahead of the next, where a queue shows only its waits.
constexpr size_t kUnseenCapacity = 4;

void mark_waits_for_room(const Measurements& model, const std::vector<Sample>& samples,
                         ThreadGraph& thread) {
  std::map<Through, int> votes;
  for (const Sample& sample : samples) {
    const Wait* wait = sample.kind == Sample::kWaiting ? thread.wait_at(sample.time_ns) : nullptr;
    if (wait == nullptr) continue;
    bool puts = false;
    for (PathId at = model.paths.of_stack[sample.stack]; at != kNone && !puts;
         at = model.paths.list[at].caller) {
      const CallPath& path = model.paths.list[at];
      puts = path.frame != kNone &&
             catalog::puts_into_queue(model.recording.frames[path.frame].place.function);
    }
    votes[wait->through] += puts ? 1 : -1;
  }
  for (Wait& wait : thread.waits) {
    if (wait.through == Through::Semaphore || wait.through == Through::Condition)
      wait.for_room = votes[wait.through] > 0;
  }
}

bool is_in_hand_over(const Measurements& model, PathId path) {
  for (; path != kNone && !model.paths.list[path].is_own; path = model.paths.list[path].caller) {
    const FrameId frame = model.paths.list[path].frame;
    if (frame != kNone && model.stacks.activity_of[frame] == Activity::HandingOver) return true;
  }
  return false;
}

// A runtime may build its locks of condition variables, as the JVM does its monitors.
void mark_waits_for_locks(const Measurements& model, const std::vector<Sample>& samples,
                          ThreadGraph& thread, std::set<int>& channels) {
  std::map<int, int> votes;            // by channel
  std::array<double, 2> in_calls_s{};  // for something else, and for a lock
  for (const Sample& sample : samples) {
    const PathId path = model.paths.of_stack[sample.stack];
    const bool locks = model.paths.list[path].activity == Activity::Locking;
    if (is_in_hand_over(model, path)) in_calls_s[locks ? 1 : 0] += sample.seconds;
    const Wait* wait = sample.kind == Sample::kWaiting ? thread.wait_at(sample.time_ns) : nullptr;
    if (wait != nullptr && wait->kind == Wait::kWoken) votes[wait->channel] += locks ? 1 : -1;
  }
  // No sample need fall into one of many short waits, but then their calls take time on a CPU.
  const bool are_all = in_calls_s[0] < kSlightShare * in_calls_s[1];
  for (Wait& wait : thread.waits) {
    if (wait.kind != Wait::kWoken || wait.channel == kNone) continue;
    if (votes[wait.channel] <= 0 && !(are_all && wait.through == Through::Condition)) continue;
    wait.through = Through::Lock;
    channels.insert(wait.channel);
  }
}

// An event loop wakes for its timers too. A poll after which it does nothing but poll again was not
// for anything that the job needs.
void mark_ticks(const std::vector<WaitEvent>& events, ThreadGraph& thread) {
  for (Wait& wait : thread.waits) {
    const auto poll =
        wait.kind == Wait::kOutside ? first_after(events, wait.end_ns - 1) : events.end();
    if (poll == events.end() || poll->call != waits::Call::Poll) continue;
    const auto next = std::find_if(poll + 1, events.end(), [](const WaitEvent& each) {
      return each.call != waits::Call::Lock && each.call != waits::Call::Unlock;
    });
    if (next != events.end() && next->call == poll->call &&
        next->start_ns - poll->end_ns < kCallSlackNs && next->length_ns() > kCallSlackNs)
      wait.kind = Wait::kIdle;
  }
}

// How soon a wait must follow one that has timed out, to be for the same thing. A poll's time-out
// is an event loop's, which then does its housekeeping.
int64_t slack_after(const std::vector<WaitEvent>& events, const Wait& wait) {
  const auto call =
      wait.kind == Wait::kTimeout ? first_after(events, wait.end_ns - 1) : events.end();
  return call != events.end() && call->channel == 0 ? std::max(kCallSlackNs, wait.length_ns() / 2)
                                                    : kCallSlackNs;
}

// A server or an event loop may hold messages back until a timer ends, so as to send them together.
bool sends_between(const std::vector<WaitEvent>& events, const std::vector<int64_t>& answers_ns,
                   TimeSpan span) {
  if (std::ranges::lower_bound(answers_ns, span.start_ns) <
      std::ranges::upper_bound(answers_ns, span.end_ns))
    return true;
  for (auto at = first_after(events, span.start_ns);
       at != events.end() && at->end_ns <= span.end_ns; ++at) {
    if (at->call == waits::Call::Write &&
        waits::medium_of(at->channel) >= waits::Medium::LocalSocket)
      return true;
  }
  return false;
}

// By thread, in order: when it woke another process through a pipe, or in any other way a member
// of another role. An event loop's pipe to itself does not count.
ById<ThreadId, std::vector<int64_t>> find_answers(const Recording& recording, const Roles& roles,
                                                  const Graph& graph) {
  ById<ThreadId, std::vector<int64_t>> times_ns(graph.threads.size());
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (const Wait& wait : graph.threads[thread].waits) {
      if (wait.kind != Wait::kWoken) continue;
      const ThreadId waker = wait.waker.thread;
      if (wait.through == Through::Pipe
              ? recording.threads[waker].process != recording.threads[thread].process
              : roles.is_member[thread] && roles.is_member[waker] &&
                    roles.of[thread] != roles.of[waker])
        times_ns[waker].push_back(wait.waker.time_ns);
    }
  }
  for (std::vector<int64_t>& own : times_ns) std::ranges::sort(own);
  return times_ns;
}

void couple_stages(const Roles& roles, Graph& graph) {
  std::map<std::pair<int, int>, std::vector<const Wait*>> by_pair;  // of waiter and waker
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (const Wait& wait : graph.threads[thread].waits) {
      if (wait.kind != Wait::kWoken ||
          (wait.through != Through::Semaphore && wait.through != Through::Condition))
        continue;
      // The last to come to a barrier that the program has made itself wakes its peers.
      if (roles.of[thread] == roles.of[wait.waker.thread] && roles.is_member[thread] &&
          roles.is_member[wait.waker.thread] && wait.start_ns < wait.waker.time_ns)
        graph.edges.push_back({{thread, wait.start_ns}, wait.waker});
      std::vector<const Wait*>& earlier = by_pair[{thread, wait.waker.thread}];
      if (earlier.size() >= kUnseenCapacity) {
        const int64_t taken_ns = earlier[earlier.size() - kUnseenCapacity]->end_ns;
        if (taken_ns < wait.waker.time_ns) graph.edges.push_back({{thread, taken_ns}, wait.waker});
      }
      earlier.push_back(&wait);
    }
  }
}

}  // namespace

void settle_waits(const Measurements& model, const Roles& roles,
                  const ById<ThreadId, std::vector<Sample>>& samples,
                  const ById<ThreadId, bool>& is_background, Graph& graph) {
  std::set<int> lock_channels;
  const auto answers_ns = find_answers(model.recording, roles, graph);
  for (ThreadId id = 0; id < count_of(graph.threads); ++id) {
    std::vector<Wait>& waits = graph.threads[id].waits;
    const std::vector<WaitEvent>& events = model.recording.threads[id].waits.events;
    // A team is replayed as a whole, whether or not its runtime sleeps in calls that are wrapped.
    std::erase_if(waits, [&](const Wait& wait) {
      return wait.is_for_others() && wait.waker.thread != kNone &&
             roles.master_of[wait.waker.thread] == id;
    });
    mark_waits_for_locks(model, samples[id], graph.threads[id], lock_channels);
    mark_waits_for_room(model, samples[id], graph.threads[id]);
    if (!is_background[id]) mark_ticks(events, graph.threads[id]);

    for (size_t i = waits.size(); i-- > 0;) {
      Wait& wait = waits[i];
      if (wait.kind == Wait::kWoken && (is_background[id] || is_background[wait.waker.thread]))
        wait.kind = Wait::kOutside;
      const bool leads_on =
          i + 1 < waits.size() && waits[i + 1].is_for_others() &&
          waits[i + 1].kind != Wait::kForLock &&
          waits[i + 1].start_ns - wait.end_ns < slack_after(events, wait) &&
          !sends_between(events, answers_ns[id], {wait.end_ns, waits[i + 1].start_ns});
      if (wait.kind == Wait::kTimeout && leads_on && !is_background[id])
        wait = {wait, Wait::kIdle, waits[i + 1].through, {waits[i + 1].waker.thread, wait.end_ns}};
      // What follows one that outlasts its burst is unknown. Mostly it is the same wait again.
      if (wait.kind == Wait::kTimeout && !is_background[id] &&
          graph.burst_at(wait.end_ns + 1) == nullptr)
        wait.kind = Wait::kIdle;
    }
  }
  std::erase_if(graph.edges, [&](const Edge& edge) {
    return is_background[edge.from.thread] || is_background[edge.to.thread] ||
           lock_channels.contains(edge.channel);
  });
  couple_stages(roles, graph);
}

}  // namespace perfwrap::model
