#include "analyzer/waits/channels.h"

#include <deque>

#include "analyzer/waits/inference.h"
#include "analyzer/waits/streams.h"

namespace perfwrap::model {
namespace {

// A mutex that is held for an instant is fought over on the CPUs, which samples show. A thread that
// gets one sooner than the second has not slept.
constexpr int64_t kInstantHoldNs = 2'000, kShortestSleepNs = 20'000;

using waits::Call;
using waits::Medium;

class Matcher : private StreamMatcher {
 public:
  Matcher(const Recording& recording, Graph& graph) : StreamMatcher(recording, graph) {
    for (ProcessId id = 0; id < count_of(recording.processes); ++id) {
      const Process& process = recording.processes[id];
      if (process.threads.empty()) continue;
      const int pid = process.namespaces.inner_pid != 0
                          ? static_cast<int>(process.namespaces.inner_pid)
                          : process.pid;
      by_pid_[{process.node, pid}] = process.threads[0];
    }
  }

  void match(TimeSpan burst) {
    burst_ = burst;
    std::map<int, ChannelUses> channels;
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      int64_t earliest_ns = INT64_MIN;
      int64_t retried_ns = 0;
      int retries = 0;
      for (const WaitEvent& event : events_of(thread)) {
        retried_ns += int64_t{event.gil_waited_us} * 1000;
        if (event.start_ns - retried_ns > kCallSlackNs) retries = 0;
        if (event.call == Call::Retry) {
          ++retries;
          retried_ns = event.end_ns;
        }
        const ChannelUse use{thread, &event, earliest_ns, retries > 1};
        earliest_ns = use.order() + 1;
        if (waits::medium_of(event.channel) != Medium::None && event.call != Call::TimedOut)
          channels[id_of(use)].push_back(use);
      }
    }
    for (auto& [channel, uses] : channels) {
      channel_ = channel;
      std::ranges::stable_sort(uses, {}, &ChannelUse::order);
      match_channel(uses);
    }
    channel_ = kNone;
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) match_rest(thread);
    forget_sources();
  }

  // A thread that only takes what is there, as an actor takes new weights, depends on nobody.
  void finish() {
    std::erase_if(graph_.edges, [&](const Edge& edge) {
      return edge.channel != kNone && !has_blocked_.contains(edge.channel);
    });
    graph_.channels = count_of(ids_);
  }

 private:
  int id_of(const ChannelUse& use) {
    const ChannelKey key = channel_key(recording_, use.thread, use.event->channel);
    return ids_.try_emplace(key, count_of(ids_)).first->second;
  }

  void match_channel(const ChannelUses& uses) {
    const auto of = [&](std::initializer_list<Call> calls) {
      ChannelUses chosen;
      std::ranges::copy_if(uses, std::back_inserter(chosen), [&](const ChannelUse& use) {
        return std::ranges::count(calls, use.event->call);
      });
      return chosen;
    };
    // Memory that is freed may serve as something else.
    match_stream(of({Call::Write}), of({Call::Read}));
    const ChannelUses tokens = of({Call::Take, Call::Post});
    is_lock(tokens) ? match_lock(tokens) : match_semaphore(tokens);
    match_lock(of({Call::Lock, Call::Unlock}));
    match_condition(of({Call::Await, Call::WakeOne, Call::WakeAll}));
    match_barrier(of({Call::Barrier}));
    match_joins(of({Call::Join, Call::End}));
  }

  // Whether those who post it are those who took it.
  static bool is_lock(const ChannelUses& uses) {
    int by_holder = 0;
    int by_others = 0;
    ThreadId holder;
    for (const ChannelUse& use : uses) {
      if (use.event->amount > (use.gives() ? 0 : 1)) return false;
      if (use.gives() && holder != kNone) ++(use.thread == holder ? by_holder : by_others);
      holder = use.gives() ? ThreadId() : use.thread;
    }
    return by_others < kSlightShare * by_holder;
  }

  // Whether it is next taken and let go by one thread at a time, more often than a thread's end or
  // a future is asked for.
  static bool goes_on_as_lock(std::span<const ChannelUse> later) {
    constexpr size_t kTellingHolds = 16;
    for (size_t at = 0; at < 2 * kTellingHolds; at += 2) {
      if (at + 1 >= later.size() || later[at].gives() || !later[at + 1].gives() ||
          later[at].thread != later[at + 1].thread)
        return false;
    }
    return true;
  }

  // A lock is followed from the first wait for it, which may be after it was taken. So it is taken
  // to be held from the holder's last call before that wait, or else before this release.
  [[nodiscard]] int64_t unseen_take_ns(const ChannelUse& release, int64_t first_wait_ns) const {
    const std::span<const WaitEvent> events = events_of(release.thread);
    const auto next = std::min(std::to_address(first_after(events, first_wait_ns)), release.event);
    return next != events.data() ? next[-1].end_ns : burst_.start_ns;
  }

  void match_lock(const ChannelUses& uses) {
    std::vector<int64_t> first_start_ns(uses.size() + 1, INT64_MAX);  // of those from each on
    for (size_t at = uses.size(); at-- > 0;)
      first_start_ns[at] = std::min(first_start_ns[at + 1], uses[at].event->start_ns);
    std::map<int, int64_t> held_since_ns;  // by thread
    std::set<int> readers;                 // whose last hold was shared
    const ChannelUse* last_release = nullptr;
    bool was_signal = false;
    for (const ChannelUse& use : uses) {
      const WaitEvent& event = *use.event;
      if (use.gives()) {
        const auto since = held_since_ns.extract(use.thread);
        // Python also signals with a lock, which one thread takes twice and another lets go.
        was_signal = !since && event.call == Call::Post &&
                     !goes_on_as_lock({&use + 1, uses.data() + uses.size()});
        if (event.call == Call::Post) held_since_ns.clear();
        const int64_t taken_ns =
            since ? since.mapped()
                  : std::max(unseen_take_ns(use, first_start_ns[&use - uses.data()]),
                             last_release ? last_release->event->start_ns : 0);
        const Hold hold{{taken_ns, event.start_ns}, channel_, readers.contains(use.thread)};
        if (!was_signal && (event.call != Call::Unlock || hold.length_ns() > kInstantHoldNs))
          graph_.threads[use.thread].holds.push_back(hold);
        last_release = &use;
        continue;
      }
      held_since_ns[use.thread] = event.end_ns;
      readers.erase(use.thread);
      if (event.call == Call::Lock && (event.amount & waits::kIsShared) != 0)
        readers.insert(use.thread);
      if (event.call == Call::Lock && event.length_ns() < kShortestSleepNs) continue;
      const bool was_held =
          event.call == Call::Lock ? (event.amount & waits::kWasHeld) != 0 : event.amount == 0;
      const bool was_released = last_release != nullptr && last_release->thread != use.thread &&
                                last_release->event->start_ns >= event.start_ns;
      if (was_released && was_signal) {
        depend(use, last_release->start(), Through::Semaphore);
      } else if (was_released) {
        add_wait(use, Wait::kForLock, Through::Lock, last_release->start());
      } else if (was_held) {
        add_unmatched(use, Through::Lock);
      }
    }
  }

  void match_semaphore(const ChannelUses& uses) {
    std::deque<Moment> posts;  // that have not been taken
    for (const ChannelUse& use : uses) {
      if (use.gives()) {
        posts.push_back(use.start());
        continue;
      }
      const bool was_empty = use.event->amount == 0;
      while (was_empty && posts.size() > 1 && posts.front().time_ns < use.event->start_ns)
        posts.pop_front();
      // Otherwise it takes one from before the burst, or of the initial value.
      if (!posts.empty() && use.event->amount <= count_of(posts)) {
        depend(use, posts.front(), Through::Semaphore);
        posts.pop_front();
      } else if (was_empty) {
        add_unmatched(use, Through::Semaphore);
      }
    }
  }

  void match_condition(const ChannelUses& uses) {
    ChannelUses wakes;
    std::vector<bool> is_spent;
    for (const ChannelUse& use : uses) {
      if (use.gives()) {
        wakes.push_back(use);
        is_spent.push_back(false);
        continue;
      }
      auto at = std::ranges::lower_bound(wakes, use.event->start_ns, {}, &ChannelUse::order) -
                wakes.begin();
      while (at + 1 < count_of(wakes) && is_spent[at]) ++at;
      if (at == count_of(wakes)) {
        // A late waiter can take the signal that was meant for one that is already there.
        if (at > 0 && wakes[at - 1].event->call == Call::WakeOne) is_spent[at - 1] = true;
        add_unmatched(use, Through::Condition);
        continue;
      }
      is_spent[at] = wakes[at].event->call == Call::WakeOne;
      depend(use, wakes[at].start(), Through::Condition);
    }
  }

  void match_barrier(const ChannelUses& uses) {
    for (auto first = uses.begin(); first != uses.end();) {
      // All have come before the first leaves.
      const auto end = std::find_if(first + 1, uses.end(), [&](const ChannelUse& use) {
        return use.event->start_ns > first->event->end_ns || use.thread == first->thread;
      });
      const Moment last =
          std::max_element(first, end, [](const ChannelUse& a, const ChannelUse& b) {
            return a.event->start_ns < b.event->start_ns;
          })->start();
      Meeting& meeting = graph_.meetings.emplace_back();
      for (const bool is_alone = end - first == 1; first != end; ++first) {
        meeting.arrivals.push_back(first->start());
        const bool waits = first->thread != last.thread;
        meeting.leavers.push_back({first->thread, waits ? first->event->end_ns : last.time_ns});
        if (waits) add_wait(*first, Wait::kWoken, Through::Barrier, last);
        if (is_alone) add_unmatched(*first, Through::Barrier);
      }
    }
  }

  void match_joins(const ChannelUses& uses) {
    const ChannelUse* ended = nullptr;
    for (const ChannelUse& use : uses) {
      has_blocked_.insert(channel_);
      if (!use.gives() && ended == nullptr) add_unmatched(use, Through::Join);
      if (!use.gives() && ended != nullptr) depend(use, ended->start(), Through::Join);
      ended = use.gives() ? &use : nullptr;
    }
  }

  void match_reap(const ChannelUse& use) {
    const auto child = by_pid_.find(
        {recording_.process_of(use.thread).node, static_cast<int>(use.event->channel)});
    if (child == by_pid_.end()) return add_unmatched(use, Through::Join);
    const int64_t end_ns = std::min(recording_.threads[child->second].end_ns(), use.event->end_ns);
    // A process takes time to be taken down, which may begin before the call.
    if (use.event->length_ns() < kShortestWaitNs) {
      depend(use, {child->second, end_ns}, Through::Join);
    } else {
      add_wait(use, Wait::kWoken, Through::Join, {child->second, end_ns}).is_remote = true;
    }
  }

  // Up to this time.
  [[nodiscard]] int64_t last_ran_ns(ThreadId thread, int64_t time_ns) const {
    const std::span<const WaitEvent> events = events_of(thread);
    const auto call = first_after(events, time_ns);
    return call != events.end()
               ? std::clamp(call->start_ns, burst_.start_ns, std::max(time_ns, burst_.start_ns))
               : time_ns;
  }

  void match_rest(ThreadId thread) {
    const std::span<const WaitEvent> events = events_of(thread);
    for (size_t i = 0; i < events.size(); ++i) {
      const ChannelUse use{thread, &events[i]};
      const Call call = events[i].call;
      if (call == Call::Poll) match_poll(use, events.subspan(i + 1));
      if (call == Call::Reap) match_reap(use);
      if (call == Call::TimedOut) add_wait(use, Wait::kTimeout, Through::Unknown);
      if (call == Call::Sleep || call == Call::Retry) {
        Wait& sleep =
            add_wait(use, Wait::kSleep,
                     events[i].channel == waits::kAnyFileLock ? Through::Lock : Through::Unknown);
        sleep.after_miss = call == Call::Retry;
        if (events[i].amount > 0)
          sleep.due_ns = events[i].start_ns + int64_t{events[i].amount} * 1000;
      }
      if (call == Call::Start && recording_.threads[thread].lives > 1) {
        const WaitEvent absence{
            {i > 0 ? events[i - 1].end_ns : burst_.start_ns, events[i].start_ns}};
        const ThreadId starter = starter_of(recording_, thread);
        Wait& wait = add_wait(
            {thread, &absence}, starter != kNone ? Wait::kWoken : Wait::kIdle, Through::Join,
            {starter, starter != kNone ? last_ran_ns(starter, absence.end_ns) : 0});
        wait.is_remote = wait.is_absence = true;
      }
    }
  }

  std::map<ChannelKey, int> ids_;
  std::map<std::pair<int, int>, ThreadId> by_pid_;  // and node
};

}  // namespace

void match_channels(const Recording& recording, Graph& graph) {
  Matcher matcher(recording, graph);
  for (const TimeSpan& burst : graph.bursts) matcher.match(burst);
  matcher.finish();
  graph.put_in_order();
}

}  // namespace perfwrap::model
