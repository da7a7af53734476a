#include "analyzer/waits/channels.h"

#include <deque>
#include <unordered_map>

#include "base/clock.h"
#include "catalog/system.h"

namespace perfwrap::model {
namespace {

// A mutex that is held for an instant is fought over on the CPUs, which samples show. A thread that
// gets one sooner than the second has not slept.
constexpr int64_t kInstantHoldNs = 2'000, kShortestSleepNs = 20'000;

using waits::Call;
using waits::Medium;

// A call that returns sooner has not been off its CPU and back.
constexpr int64_t kShortestWaitNs = 30'000;

// A thread that polls does less between two sleeps.
constexpr int64_t kLongestTryNs = 200'000;

struct Use {
  ThreadId thread;
  const WaitEvent* event = nullptr;
  int64_t earliest_ns = INT64_MIN;  // just after its thread's call before
  bool ends_polls = false;          // it comes right after several tries that found nothing

  [[nodiscard]] bool gives() const {
    const Call call = event->call;
    return call == Call::Write || call == Call::Post || call == Call::Unlock ||
           call == Call::WakeOne || call == Call::WakeAll || call == Call::End;
  }
  // When it takes effect. Of two threads, what gives comes first within one microsecond.
  [[nodiscard]] int64_t order() const {
    return std::max(gives() ? event->start_ns : event->end_ns + 1, earliest_ns);
  }
  [[nodiscard]] Moment start() const { return {thread, event->start_ns}; }
};
using Uses = std::vector<Use>;

// The write that a read got its last byte from.
struct Source : Moment {
  int channel = kNone;
  bool may_be_held = false;
};

// From the last sample before to the first after.
int64_t most_queued_ns(const Thread& thread, TimeSpan span) {
  const auto time_of = &spool::ThreadSample::time_ns;
  const auto first = std::ranges::upper_bound(thread.samples, span.start_ns, {}, time_of);
  const auto last = std::ranges::lower_bound(thread.samples, span.end_ns, {}, time_of);
  return (last != thread.samples.end() ? *last : thread.totals()).queue_ns -
         (first != thread.samples.begin() ? first[-1].queue_ns : 0);
}

class Matcher {
 public:
  Matcher(const Recording& recording, Graph& graph) : recording_(recording), graph_(graph) {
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
    std::map<int, Uses> channels;
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      int64_t earliest_ns = INT64_MIN;
      int64_t retried_ns = 0;
      int retries = 0;
      for (const WaitEvent& event : events_of(thread)) {
        if (event.start_ns - retried_ns > kLongestTryNs) retries = 0;
        if (event.call == Call::Retry) {
          ++retries;
          retried_ns = event.end_ns;
        }
        const Use use{thread, &event, earliest_ns, retries > 1};
        earliest_ns = use.order() + 1;
        if (waits::medium_of(event.channel) != Medium::None && event.call != Call::TimedOut)
          channels[id_of(use)].push_back(use);
      }
    }
    for (auto& [channel, uses] : channels) {
      channel_ = channel;
      std::ranges::stable_sort(uses, {}, &Use::order);
      match_channel(uses);
    }
    channel_ = kNone;
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) match_rest(thread);
    sources_.clear();
  }

  // A thread that only takes what is there, as an actor takes new weights, depends on nobody.
  void finish() {
    std::erase_if(graph_.edges, [&](const Edge& edge) {
      return edge.channel != kNone && !has_blocked_.contains(edge.channel);
    });
    graph_.channels = count_of(ids_);
  }

 private:
  [[nodiscard]] std::span<const WaitEvent> events_of(ThreadId thread) const {
    const std::vector<WaitEvent>& all = recording_.threads[thread].waits.events;
    const auto first = first_after(all, burst_.start_ns - 1);
    return {first,
            std::ranges::upper_bound(first, all.end(), burst_.end_ns, {}, &TimeSpan::start_ns)};
  }

  int id_of(const Use& use) {
    const ChannelKey key = channel_key(recording_, use.thread, use.event->channel);
    return ids_.try_emplace(key, count_of(ids_)).first->second;
  }

  Wait& add_wait(const Use& use, Wait::Kind kind, Through through, Moment waker = {}) {
    const TimeSpan span{std::max(use.event->start_ns, burst_.start_ns),
                        std::min(use.event->end_ns, burst_.end_ns)};
    if (kind == Wait::kOutside && use.event->end_ns > burst_.end_ns) kind = Wait::kIdle;
    if (kind == Wait::kWoken && waker.time_ns > burst_.end_ns) kind = Wait::kIdle;
    if (kind == Wait::kWoken) has_blocked_.insert(channel_);
    return graph_.threads[use.thread].waits.emplace_back(
        Wait{span, kind, through, waker, channel_});
  }

  void add_unmatched(const Use& use, Through through) {
    if (use.event->length_ns() >= kShortestWaitNs) add_wait(use, Wait::kOutside, through);
  }

  // Returns the wait, or null if it did not have to.
  Wait* depend(const Use& use, Moment source, Through through, bool carries_data = false) {
    if (source.thread == use.thread) return nullptr;
    if (use.ends_polls) has_blocked_.insert(channel_);
    if (source.time_ns >= use.event->start_ns && use.event->length_ns() > 0)
      return &add_wait(use, Wait::kWoken, through, source);
    if (source.time_ns < use.event->start_ns)
      graph_.edges.push_back({source, use.start(), channel_, carries_data});
    return nullptr;
  }

  // TCP keeps a small write that follows another until the reader acknowledges that one, and a
  // reader that has no answer yet puts that off. Returns whether this has happened.
  bool awaits_held_message(const Use& use, Moment source) {
    const TimeSpan way{std::max(source.time_ns, use.event->start_ns), use.event->end_ns};
    if (way.length_ns() < catalog::kShortestDelayedAckNs ||
        2 * most_queued_ns(recording_.threads[use.thread], way) > way.length_ns())
      return false;
    Wait& wait = add_wait(use, Wait::kWoken, Through::Socket, source);
    wait.is_remote = wait.is_held_back = true;
    return true;
  }

  void match_channel(const Uses& uses) {
    const auto of = [&](std::initializer_list<Call> calls) {
      Uses chosen;
      std::ranges::copy_if(uses, std::back_inserter(chosen), [&](const Use& use) {
        return std::ranges::count(calls, use.event->call);
      });
      return chosen;
    };
    // Memory that is freed may serve as something else.
    match_stream(of({Call::Write}), of({Call::Read}));
    const Uses tokens = of({Call::Take, Call::Post});
    is_lock(tokens) ? match_lock(tokens) : match_semaphore(tokens);
    match_lock(of({Call::Lock, Call::Unlock}));
    match_condition(of({Call::Await, Call::WakeOne, Call::WakeAll}));
    match_barrier(of({Call::Barrier}));
    match_joins(of({Call::Join, Call::End}));
  }

  // How many bytes were in it when the burst began, at the least. Nothing if they cannot be
  // counted.
  [[nodiscard]] std::optional<int64_t> backlog_of(const Uses& writes, const Uses& reads) const {
    const auto is_uncounted = [](const Use& use) { return use.event->amount < 0; };
    if (writes.empty() || std::ranges::any_of(writes, is_uncounted) ||
        std::ranges::any_of(reads, is_uncounted))
      return std::nullopt;
    int64_t missing = 0;
    int64_t backlog = 0;
    auto write = writes.begin();
    for (const Use& read : reads) {
      if (read.event->end_ns > burst_.end_ns) continue;
      for (; write != writes.end() && write->order() < read.order(); ++write)
        missing -= write->event->amount;
      backlog = std::max(backlog, missing += read.event->amount);
    }
    for (; write != writes.end(); ++write) missing -= write->event->amount;
    // Between nodes the clocks may disagree, but a stream is empty when it starts.
    return burst_.start_ns == 0 && missing <= 0 ? 0 : backlog;
  }

  void match_stream(const Uses& writes, const Uses& reads) {
    if (reads.empty() && writes.empty()) return;
    const uint64_t key = (reads.empty() ? writes : reads)[0].event->channel;
    const Through through = through_of(key);
    const std::optional<int64_t> backlog = backlog_of(writes, reads);
    std::vector<int64_t> written{backlog.value_or(0)};  // before each write
    for (const Use& write : writes) written.push_back(written.back() + write.event->amount);
    std::vector<int64_t> read_bytes;  // after each read
    bool was_empty = burst_.start_ns == 0;
    for (const Use& read : reads) {
      read_bytes.push_back((read_bytes.empty() ? 0 : read_bytes.back()) + read.event->amount);
      const auto last =
          backlog
              ? std::ranges::lower_bound(written, read_bytes.back()) - written.begin()
              : std::ranges::upper_bound(writes, read.order(), {}, &Use::order) - writes.begin();
      if (last > 0 && last <= count_of(writes) && read.event->amount != 0) {
        Moment source = writes[last - 1].start();
        source.time_ns = std::min(source.time_ns, read.event->end_ns);
        const bool may_be_held = through == Through::Socket && last > 1 &&
                                 writes[last - 2].event + 1 == writes[last - 1].event &&
                                 writes[last - 1].event->amount < catalog::kLargestSegmentBytes;
        sources_[read.event] = {source, channel_, may_be_held};
        if (may_be_held && awaits_held_message(read, source)) continue;
        if (Wait* wait = depend(read, source, through, true)) {
          wait->is_remote =
              recording_.process_of(source.thread).node != recording_.process_of(read.thread).node;
          was_empty = was_empty || wait->length_ns() >= kShortestWaitNs;
        }
      } else if (!backlog || read.event->amount == 0 || read.event->end_ns > burst_.end_ns) {
        add_unmatched(read, through);
      }
    }
    for (size_t i = 0; i < writes.size(); ++i) {
      const int64_t room = through == Through::Pipe ? catalog::kPipeBytes : catalog::kSocketBytes;
      const auto frees = std::ranges::lower_bound(read_bytes, written[i + 1] - room);
      const bool is_counted = backlog && written[i + 1] > room && frees != read_bytes.end();
      // A burst does not show how full a channel is whose reader never waits.
      const auto before =
          std::ranges::upper_bound(reads, writes[i].event->start_ns, {}, &Use::order);
      int64_t unread =
          written[i + 1] - (before != reads.begin() ? read_bytes[before - reads.begin() - 1] : 0);
      if (through == Through::Socket)
        unread += unread / std::max(writes[i].event->amount, 1) * (room / catalog::kSocketMessages);
      const bool may_be_full = !backlog || !was_empty || 2 * unread > room;
      match_write(writes[i], reads, is_counted ? &reads[frees - read_bytes.begin()] : nullptr,
                  may_be_full, was_empty);
    }
  }

  // A write is also slow when the reader that it has woken takes its CPU.
  void match_write(const Use& write, const Uses& reads, const Use* freeing, bool may_be_full,
                   bool has_reader_waited) {
    const WaitEvent& event = *write.event;
    const auto next = std::ranges::upper_bound(reads, event.start_ns + 1, {}, &Use::order);
    const auto end = std::ranges::upper_bound(reads, event.end_ns + 1, {}, &Use::order);
    const Through through = through_of(event.channel);
    int64_t copies_from_ns = event.start_ns;
    if (may_be_full && event.length_ns() >= kShortestWaitNs && next != end &&
        (next->event->start_ns > event.start_ns || !has_reader_waited)) {
      // A large message then streams, and a small one gets room after one read or many.
      const Use& reader = event.amount > catalog::kPipeBytes ? *next : end[-1];
      Wait& wait = add_wait(write, Wait::kWoken, through, reader.start());
      if (&reader == &*next && event.amount > catalog::kPipeBytes)
        wait.end_ns = std::min(wait.end_ns, reader.event->start_ns);
      wait.for_room = true;
      copies_from_ns = wait.end_ns;
    } else if (may_be_full && event.end_ns > burst_.end_ns) {
      return add_unmatched(write, through);
    } else if (freeing != nullptr && freeing->event->start_ns < event.start_ns) {
      depend(write, freeing->start(), through);
    }
    if (!reads.empty())
      graph_.threads[write.thread].hand_overs.push_back({copies_from_ns, event.end_ns});
  }

  // Whether those who post it are those who took it.
  static bool is_lock(const Uses& uses) {
    int by_holder = 0;
    int by_others = 0;
    ThreadId holder;
    for (const Use& use : uses) {
      if (use.event->amount > (use.gives() ? 0 : 1)) return false;
      if (use.gives() && holder != kNone) ++(use.thread == holder ? by_holder : by_others);
      holder = use.gives() ? ThreadId() : use.thread;
    }
    return by_others < kSlightShare * by_holder;
  }

  // Whether it is next taken and let go by one thread at a time, more often than a thread's end or
  // a future is asked for.
  static bool goes_on_as_lock(std::span<const Use> later) {
    constexpr size_t kTellingHolds = 16;
    for (size_t at = 0; at < 2 * kTellingHolds; at += 2) {
      if (at + 1 >= later.size() || later[at].gives() || !later[at + 1].gives() ||
          later[at].thread != later[at + 1].thread)
        return false;
    }
    return true;
  }

  void match_lock(const Uses& uses) {
    std::map<int, int64_t> held_since_ns;  // by thread
    const Use* last_release = nullptr;
    bool was_signal = false;
    for (const Use& use : uses) {
      const WaitEvent& event = *use.event;
      if (use.gives()) {
        // A lock is followed from the first wait for it, which may be after it was taken.
        const auto since = held_since_ns.extract(use.thread);
        // Python also signals with a lock, which one thread takes twice and another lets go.
        was_signal = !since && event.call == Call::Post &&
                     !goes_on_as_lock({&use + 1, uses.data() + uses.size()});
        if (event.call == Call::Post) held_since_ns.clear();
        const bool is_first = &event == events_of(use.thread).data();
        const int64_t latest_ns = std::max(is_first ? burst_.start_ns : (&event - 1)->end_ns,
                                           last_release ? last_release->event->start_ns : 0);
        const Hold hold{{since ? since.mapped() : latest_ns, event.start_ns}, channel_};
        if (!was_signal && (event.call != Call::Unlock || hold.length_ns() > kInstantHoldNs))
          graph_.threads[use.thread].holds.push_back(hold);
        last_release = &use;
        continue;
      }
      held_since_ns[use.thread] = event.end_ns;
      if (event.call == Call::Lock && event.length_ns() < kShortestSleepNs) continue;
      const bool was_held = event.amount == (event.call == Call::Lock ? 1 : 0);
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

  void match_semaphore(const Uses& uses) {
    std::deque<Moment> posts;  // that have not been taken
    for (const Use& use : uses) {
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

  void match_condition(const Uses& uses) {
    Uses wakes;
    std::vector<bool> is_spent;
    for (const Use& use : uses) {
      if (use.gives()) {
        wakes.push_back(use);
        is_spent.push_back(false);
        continue;
      }
      auto at =
          std::ranges::lower_bound(wakes, use.event->start_ns, {}, &Use::order) - wakes.begin();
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

  void match_barrier(const Uses& uses) {
    for (auto first = uses.begin(); first != uses.end();) {
      // All have come before the first leaves.
      const auto end = std::find_if(first + 1, uses.end(), [&](const Use& use) {
        return use.event->start_ns > first->event->end_ns || use.thread == first->thread;
      });
      const Moment last = std::max_element(first, end, [](const Use& a, const Use& b) {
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

  void match_joins(const Uses& uses) {
    const Use* ended = nullptr;
    for (const Use& use : uses) {
      has_blocked_.insert(channel_);
      if (!use.gives() && ended == nullptr) add_unmatched(use, Through::Join);
      if (!use.gives() && ended != nullptr) depend(use, ended->start(), Through::Join);
      ended = use.gives() ? &use : nullptr;
    }
  }

  // What made a descriptor ready shows in the reads that follow.
  void match_poll(const Use& poll, std::span<const WaitEvent> later) {
    const Source* first = nullptr;
    Through through = Through::Unknown;
    for (const WaitEvent& event : later) {
      if (event.call == Call::Poll || event.call == Call::TimedOut ||
          (first != nullptr && event.start_ns > poll.event->end_ns + kMillisecond))
        break;
      const auto source = sources_.find(&event);
      if (source == sources_.end() || source->second.time_ns > poll.event->end_ns ||
          (first != nullptr && first->time_ns <= source->second.time_ns))
        continue;
      first = &source->second;
      through = through_of(event.channel);
    }
    if (first == nullptr) return add_unmatched(poll, through);
    channel_ = first->channel;
    if (!(first->may_be_held && awaits_held_message(poll, *first)) &&
        first->time_ns >= poll.event->start_ns)
      depend(poll, *first, through);
    channel_ = kNone;
  }

  void match_reap(const Use& use) {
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
      const Use use{thread, &events[i]};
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
      // Between two of the lives that were folded into this thread.
      if (call == Call::Start && recording_.threads[thread].lives > 1) {
        const WaitEvent absence{
            {i > 0 ? events[i - 1].end_ns : burst_.start_ns, events[i].start_ns}};
        const ThreadId starter = starter_of(recording_, thread);
        add_wait({thread, &absence}, starter != kNone ? Wait::kWoken : Wait::kIdle, Through::Join,
                 {starter, starter != kNone ? last_ran_ns(starter, absence.end_ns) : 0})
            .is_remote = true;
      }
    }
  }

  const Recording& recording_;
  Graph& graph_;
  TimeSpan burst_;
  int channel_ = kNone;
  std::map<ChannelKey, int> ids_;
  std::map<std::pair<int, int>, ThreadId> by_pid_;  // and node
  std::set<int> has_blocked_;
  std::unordered_map<const WaitEvent*, Source> sources_;  // of reads
};

}  // namespace

void match_channels(const Recording& recording, Graph& graph) {
  Matcher matcher(recording, graph);
  for (const TimeSpan& burst : graph.bursts) matcher.match(burst);
  matcher.finish();
  graph.put_in_order();
}

}  // namespace perfwrap::model
