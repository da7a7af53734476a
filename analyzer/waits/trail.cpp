#include "analyzer/waits/trail.h"

#include <numeric>

#include "analyzer/mpi/call_kind.h"
#include "analyzer/waits/bursts.h"
#include "schemas/call_block.h"

namespace perfwrap::model {
namespace {

using waits::Counted;

// A channel with fewer calls is one of many that replace each other.
constexpr int kCallsOfLastingChannel = 16;

bool is_stream(uint64_t channel) {
  return waits::medium_of(channel) >= waits::Medium::Pipe;
}

// What the counts have beyond the timed calls, spread over the time between the bursts.
void add_hidden(const ThreadWaits& own, const std::vector<TimeSpan>& timed, Trail& trail) {
  auto event = own.events.begin();
  for (size_t at = 1; at < own.counts.size(); ++at) {
    const TimeSpan between{own.counts[at - 1].time_ns, own.counts[at].time_ns};
    Trail::Hidden all;
    for (size_t kind = 0; kind < all.calls.size(); ++kind)
      all.calls[kind] =
          static_cast<double>(own.counts[at].calls[kind] - own.counts[at - 1].calls[kind]);
    for (; event != own.events.end() && event->end_ns <= between.end_ns; ++event) {
      if (const Counted kind = class_of(event->call);
          kind != Counted::Count && event->end_ns > between.start_ns)
        --all.calls[static_cast<size_t>(kind)];
    }
    std::vector<TimeSpan> holes = {between};
    for (auto burst = first_after(timed, between.start_ns);
         burst != timed.end() && burst->start_ns < between.end_ns; ++burst) {
      holes.back().end_ns = burst->start_ns;
      holes.push_back({burst->end_ns, between.end_ns});
    }
    std::erase_if(holes, [](TimeSpan hole) { return hole.length_ns() <= 0; });
    double holes_ns = 0;
    for (const TimeSpan& hole : holes) holes_ns += static_cast<double>(hole.length_ns());
    for (const TimeSpan& hole : holes) {
      Trail::Hidden& part = trail.hidden.emplace_back(Trail::Hidden{hole});
      for (size_t kind = 0; kind < all.calls.size(); ++kind)
        part.calls[kind] =
            std::max(all.calls[kind], 0.0) * static_cast<double>(hole.length_ns()) / holes_ns;
    }
  }
}

// Of a stream with many calls, evenly spaced stretches are kept.
class CallSifter {
 public:
  explicit CallSifter(const MpiStream& stream)
      : stream_(stream), stride_(stream.size.events / kMostKept + 1) {
    for (const auto& [number, call] : stream.sites) traits_[number] = traits_of(call.site.function);
  }

  void add(const mpi::Event& event, TimeSpan span) {
    if (event.kind() == mpi::EventKind::Fold && !event.is_polls())
      return hide(span, static_cast<double>(event.bytes()));
    if (event.kind() != mpi::EventKind::Call) return;
    const auto traits = traits_.find(event.site());
    if (traits == traits_.end() || traits->second.kind == CallKind::Poll) return;
    if (seen_++ / kCallsInStretch % stride_ != 0) return hide({last_ns_, span.start_ns}, 1);
    const CallKind kind = traits->second.kind;
    const bool has_peer = kind == CallKind::Send || kind == CallKind::StartSend ||
                          kind == CallKind::Exchange || kind == CallKind::StartReceive;
    const auto [symbol, is_new] =
        symbols_.try_emplace({event.site(), has_peer ? event.peer : kNone}, count_of(symbols_));
    if (is_new)
      trail_.symbols.push_back(
          {stream_.sites.at(event.site()).site.function, traits->second.synchronises});
    if (!std::exchange(is_open_, true)) trail_.stretches.emplace_back();
    trail_.stretches.back().push_back(
        {last_ns_ = span.start_ns, symbol->second, 0,
         kind != CallKind::Send && kind != CallKind::StartSend && kind != CallKind::StartReceive &&
             kind != CallKind::StartCollective,
         kind != CallKind::Receive && kind != CallKind::StartReceive &&
             kind != CallKind::Complete && kind != CallKind::Probe});
  }

  Trail take() { return std::move(trail_); }

 private:
  static constexpr int64_t kMostKept = 100'000, kCallsInStretch = 4096;

  void hide(TimeSpan span, double calls) {
    // So that there are a few thousand of those.
    const auto most_calls = static_cast<double>(stream_.size.events) / kCallsInStretch;
    if (std::exchange(is_open_, false) || trail_.hidden.empty() ||
        trail_.hidden.back().calls[0] > most_calls)
      trail_.hidden.push_back({span});
    trail_.hidden.back().end_ns = last_ns_ = span.end_ns;
    trail_.hidden.back().calls[0] += calls;
  }

  const MpiStream& stream_;
  const int64_t stride_;
  std::unordered_map<int64_t, CallTraits> traits_;
  std::map<std::pair<uint32_t, int32_t>, int> symbols_;
  Trail trail_;
  int64_t seen_ = 0, last_ns_ = 0;
  bool is_open_ = false;
};

}  // namespace

WaitTrails::WaitTrails(const Recording& recording) : recording_(recording) {
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    for (const WaitEvent& event : recording.threads[thread].waits.events) {
      if (!is_stream(event.channel)) continue;
      ThreadId& user = users_.try_emplace(event.channel, thread).first->second;
      if (user != thread) user = kNone;
    }
  }
}

Trail WaitTrails::of(ThreadId thread) const {
  const Thread& own = recording_.threads[thread];
  struct Use {
    int calls = 0, takes = 0, posts = 0;
    [[nodiscard]] bool is_lock() const { return takes > 0 && 8 * std::abs(takes - posts) < takes; }
  };
  std::map<uint64_t, Use> uses;
  for (const WaitEvent& event : own.waits.events) {
    Use& use = uses[event.channel];
    ++use.calls;
    use.takes += event.call == waits::Call::Take ? 1 : 0;
    use.posts += event.call == waits::Call::Post ? 1 : 0;
  }
  Trail trail;
  trail.resolution_ns = 1000;
  for (const WaitEvent& event : own.waits.events) {
    // A lock is counted only for a while after someone has had to wait for it.
    if (event.call == waits::Call::Lock || (event.call == waits::Call::Poll && event.amount > 0))
      trail.is_partial[static_cast<size_t>(class_of(event.call))] = true;
  }
  std::map<std::pair<Counted, uint64_t>, int> symbols;
  const auto symbol_of = [&](const WaitEvent& event) -> int {
    const Use& use = uses[event.channel];
    const Counted kind = class_of(event.call);
    if (kind == Counted::Other || use.is_lock() ||
        (is_stream(event.channel) ? users_.at(event.channel) != kNone : kind == Counted::Poll))
      return kNone;
    // A library takes its locks and conditions from the heap, wherever there is room.
    const bool lasts = use.calls >= kCallsOfLastingChannel &&
                       waits::medium_of(event.channel) > waits::Medium::Memory;
    const auto [found, is_new] =
        symbols.try_emplace({kind, lasts ? event.channel : 0}, count_of(symbols));
    if (is_new) trail.symbols.emplace_back();
    if (event.call == waits::Call::Barrier) trail.symbols[found->second].meets_all = true;
    return found->second;
  };
  const std::vector<TimeSpan> timed = timed_by(recording_.agent_of(thread), recording_.wall_ns);
  int64_t timed_ns = 0;
  for (const TimeSpan& burst : timed) {
    timed_ns += std::max<int64_t>(
        std::min(burst.end_ns, own.end_ns()) - std::max(burst.start_ns, own.start_ns()), 0);
    std::vector<Trail::Call> calls;
    for (auto event = first_after(own.waits.events, burst.start_ns);
         event != own.waits.events.end() && event->end_ns <= burst.end_ns; ++event) {
      const auto kind = static_cast<uint8_t>(class_of(event->call));
      if (kind == waits::kCountedClasses) continue;
      const int symbol = symbol_of(*event);
      const bool receives = kind >= waits::kWakingClasses;
      calls.push_back({receives ? event->end_ns : event->start_ns, symbol, kind,
                       receives && symbol != kNone, !receives && symbol != kNone});
    }
    if (!calls.empty()) trail.stretches.push_back(std::move(calls));
  }
  add_hidden(own.waits, timed, trail);
  trail.has_uncounted_time =
      own.waits.counts.empty() &&
      static_cast<double>(timed_ns) <
          (1 - kSlightShare) * static_cast<double>(own.end_ns() - own.start_ns());
  return trail;
}

std::vector<Trail> WaitTrails::of_busiest() const {
  constexpr int kFew = 8;
  std::vector<int> threads(recording_.threads.size());
  std::iota(threads.begin(), threads.end(), 0);
  std::ranges::stable_sort(threads, std::greater(), [&](ThreadId thread) {
    return recording_.threads[thread].waits.waits + recording_.threads[thread].waits.wakes;
  });
  threads.resize(std::min(count_of(threads), kFew));
  std::vector<Trail> trails;
  for (const ThreadId thread : threads) {
    if (Trail own = of(thread); !own.has_uncounted_time) trails.push_back(std::move(own));
  }
  return trails;
}

Trail trail_of(const MpiStream& stream) {
  CallSifter sifter(stream);
  for (CallBlocks::Reader blocks(stream.blocks); const auto block = blocks.next();) {
    const auto time_of = [&](uint64_t ticks) {
      constexpr double kLongestNs = 1e18;
      const double ns = static_cast<double>(static_cast<int64_t>(ticks)) *
                        static_cast<double>(block->tick_fs) / kFemtosecondsInNs;
      return block->start_ns + static_cast<int64_t>(std::clamp(ns, -kLongestNs, kLongestNs));
    };
    for (mpi::CallBlockReader events(block->data, block->events); const auto event = events.next();)
      sifter.add(*event, {time_of(event->start), time_of(event->start + event->ticks())});
  }
  return sifter.take();
}

}  // namespace perfwrap::model
