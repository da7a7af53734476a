#include "analyzer/waits/poll_wakers.h"

#include "base/clock.h"

namespace perfwrap::model {
namespace {

using waits::Call;
using waits::Medium;

// A thread that is woken gets a CPU within a time slice or two.
constexpr int64_t kLongestWakeUpNs = 10 * kMillisecond;
// A server accepts and greets a client within so many calls.
constexpr size_t kCallsOfGreeting = 8;

class PollWakers {
 public:
  explicit PollWakers(const Recording& recording) : recording_(recording) {
    std::map<ChannelKey, ProcessId> readers;
    each_event([&](ThreadId thread, const WaitEvent& event) {
      if (event.call == Call::Read)
        readers[channel_key(recording_, thread, event.channel)] = recording.threads[thread].process;
      if (waits::medium_of(event.channel) >= Medium::LocalSocket)
        first_uses_[channel_key(recording_, thread, event.channel | 1)].try_emplace(thread,
                                                                                    event.start_ns);
      if (event.call == Call::Poll && event.channel != 0)
        interrupts_[{recording.threads[thread].process, event.channel}];
    });
    each_event([&](ThreadId thread, const WaitEvent& event) {
      if (event.call == Call::WakeOne) {
        const auto own = interrupts_.find({recording.threads[thread].process, event.channel});
        if (own != interrupts_.end()) own->second.push_back({thread, event.start_ns});
      } else if (event.call == Call::Write) {
        const auto reader = readers.find(channel_key(recording_, thread, event.channel));
        if (reader != readers.end())
          deliveries_[reader->second].push_back({thread, event.start_ns});
      }
    });
    for (auto& [key, moments] : interrupts_)
      std::ranges::stable_sort(moments, {}, &Moment::time_ns);
    for (auto& [key, moments] : deliveries_)
      std::ranges::stable_sort(moments, {}, &Moment::time_ns);
  }

  // The poll is the first of `events`. The thread is kNone if nobody is known.
  [[nodiscard]] Moment of(ThreadId thread, std::span<const WaitEvent> events) const {
    const ProcessId process = recording_.threads[thread].process;
    // Boost.Asio interrupts a poll by changing what that waits for.
    if (const auto own = interrupts_.find({process, events[0].channel}); own != interrupts_.end()) {
      if (const Moment waker = last_within(own->second, thread, events[0]); waker.thread != kNone)
        return waker;
    }
    // One thread of a server may poll, and another read.
    if (const auto own = deliveries_.find(process); own != deliveries_.end()) {
      if (const Moment waker = last_within(own->second, thread, events[0]); waker.thread != kNone)
        return waker;
    }
    return new_client_of(thread, events);
  }

 private:
  template <class Visit>
  void each_event(Visit visit) const {
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      for (const WaitEvent& event : recording_.threads[thread].waits.events) visit(thread, event);
    }
  }

  static Moment last_within(const std::vector<Moment>& moments, ThreadId thread, TimeSpan poll) {
    const auto after = std::ranges::upper_bound(moments, poll.end_ns, {}, &Moment::time_ns);
    if (after == moments.begin() || after[-1].thread == thread) return {};
    return after[-1].time_ns >= std::max(poll.start_ns, poll.end_ns - kLongestWakeUpNs) ? after[-1]
                                                                                        : Moment{};
  }

  // The other end of the next socket that it uses, if nobody had used that before.
  [[nodiscard]] Moment new_client_of(ThreadId thread, std::span<const WaitEvent> events) const {
    const TimeSpan poll = events[0];
    for (const WaitEvent& event : events.first(std::min(events.size(), kCallsOfGreeting))) {
      if (waits::medium_of(event.channel) < Medium::LocalSocket) continue;
      const std::map<int, int64_t>& users =
          first_uses_.at(channel_key(recording_, thread, event.channel | 1));
      for (const auto& [client, time_ns] : users) {
        const Thread& own = recording_.threads[client];
        if (users.size() == 2 && client != thread && users.at(thread) >= poll.end_ns &&
            time_ns >= poll.end_ns - kLongestWakeUpNs && own.start_ns() < poll.end_ns &&
            own.end_ns() >= poll.end_ns)
          return {client, std::max(std::min(time_ns, poll.end_ns), poll.start_ns)};
      }
      break;
    }
    return {};
  }

  const Recording& recording_;
  std::map<std::pair<int, uint64_t>, std::vector<Moment>> interrupts_;  // by process and poll
  std::map<int, std::vector<Moment>> deliveries_;                       // by the reading process
  std::map<ChannelKey, std::map<int, int64_t>> first_uses_;             // by connection and thread
};

}  // namespace

void infer_poll_wakers(const Recording& recording, Graph& graph) {
  std::optional<PollWakers> wakers;
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    const std::vector<WaitEvent>& events = recording.threads[thread].waits.events;
    for (Wait& wait : graph.threads[thread].waits) {
      if (wait.kind != Wait::kOutside) continue;
      const auto poll = first_after(events, wait.end_ns - 1);
      if (poll == events.end() || poll->call != Call::Poll || poll->end_ns != wait.end_ns) continue;
      if (!wakers) wakers.emplace(recording);
      const Moment waker = wakers->of(thread, {poll, events.end()});
      if (waker.thread != kNone && waker.time_ns >= wait.start_ns)
        wait = {wait, Wait::kWoken, Through::Socket, waker, kNone, true};
    }
  }
}

}  // namespace perfwrap::model
