// Puts what the matching of one burst's calls finds into the graph.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// A call that returns sooner has not been off its CPU and back.
constexpr int64_t kShortestWaitNs = 30'000;

struct ChannelUse {
  ThreadId thread;
  const WaitEvent* event = nullptr;
  int64_t earliest_ns = INT64_MIN;  // just after its thread's call before
  bool ends_polls = false;          // it comes right after several tries that found nothing

  [[nodiscard]] bool gives() const {
    using waits::Call;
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
using ChannelUses = std::vector<ChannelUse>;

class Linker {
 protected:
  Linker(const Recording& recording, Graph& graph) : recording_(recording), graph_(graph) {}

  [[nodiscard]] std::span<const WaitEvent> events_of(ThreadId thread) const {
    const std::vector<WaitEvent>& all = recording_.threads[thread].waits.events;
    const auto first = first_after(all, burst_.start_ns - 1);
    return {first,
            std::ranges::upper_bound(first, all.end(), burst_.end_ns, {}, &TimeSpan::start_ns)};
  }

  Wait& add_wait(const ChannelUse& use, Wait::Kind kind, Through through, Moment waker = {}) {
    const TimeSpan span{std::max(use.event->start_ns, burst_.start_ns),
                        std::min(use.event->end_ns, burst_.end_ns)};
    if (kind == Wait::kOutside && use.event->end_ns > burst_.end_ns) kind = Wait::kIdle;
    if (kind == Wait::kWoken && waker.time_ns > burst_.end_ns) kind = Wait::kIdle;
    if (kind == Wait::kWoken) has_blocked_.insert(channel_);
    return graph_.threads[use.thread].waits.emplace_back(
        Wait{span, kind, through, waker, channel_});
  }

  void add_unmatched(const ChannelUse& use, Through through) {
    if (use.event->length_ns() >= kShortestWaitNs) add_wait(use, Wait::kOutside, through);
  }

  // Returns the wait, or null if it did not have to.
  Wait* depend(const ChannelUse& use, Moment source, Through through, bool carries_data = false) {
    if (source.thread == use.thread) return nullptr;
    if (use.ends_polls) has_blocked_.insert(channel_);
    if (source.time_ns >= use.event->start_ns && use.event->length_ns() > 0)
      return &add_wait(use, Wait::kWoken, through, source);
    if (source.time_ns < use.event->start_ns)
      graph_.edges.push_back({source, use.start(), channel_, carries_data});
    return nullptr;
  }

  const Recording& recording_;
  Graph& graph_;
  TimeSpan burst_;
  int channel_ = kNone;        // that is being matched
  std::set<int> has_blocked_;  // channels
};

}  // namespace perfwrap::model
