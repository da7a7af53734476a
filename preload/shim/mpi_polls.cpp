// The recorder's part for polls that find nothing. Once a few have come quickly in a row, the
// wrappers only count them. One is timed at random intervals, and stands for those that follow it.
#include "preload/shim/mpi_recorder.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/totals.h"

namespace perfwrap::shim {
namespace {

constexpr uint32_t kQuickPollsForRun = 8;
// Bounds how many go untimed when a program turns from quick polls to rare ones.
constexpr uint64_t kMostUntimed = 2048;
// A site that has had no sample for this many of the usual intervals is polled slowly now.
constexpr uint64_t kIntervalsUntilStale = 4;
// The CPU time that losing and regaining a CPU can take.
constexpr double kSwitchNs = 50'000;
// Slower than any copy in memory, so a poll that brought a message took no longer than that.
constexpr double kLongestNsPerByte = 1;

}  // namespace

Recorder::Poller* Recorder::poller_of(uint32_t site) {
  Poller* end = &pollers_[0] + poller_count_;
  Poller* found =
      std::find_if(&pollers_[0], end, [&](const Poller& each) { return each.site == site; });
  return found != end ? found : nullptr;
}

void Recorder::drop(Poller& poller) {
  header_->sites[poller.site].untimed_until = 0;
  poller = pollers_[--poller_count_];
  quick_polls_ = 0;
  if (poller_count_ == 0) close_polls();
}

void Recorder::add_polls(uint32_t site, uint64_t start, uint64_t stop, uint64_t calls,
                         uint64_t ticks) {
  mpi::Header& header = *header_;
  if (header.polls_calls.get() == 0) {
    header.polls_start.set(start);
    header.polls_site.set(site);
  }
  header.ticks_in_mpi.add(ticks);
  header.last_end.set(stop);
  header.polls_ticks.add(ticks);
  header.polls_calls.add(calls);
  if (stop - header.polls_start.get() > fold_span_ticks_) close_polls();
}

void Recorder::close_polls() {
  mpi::Header& header = *header_;
  if (header.polls_calls.get() == 0) return;
  const mpi::Event run =
      mpi::Event::fold(header.polls_start.get(), header.last_end.get(), header.polls_calls.get(),
                       header.polls_ticks.get(), header.polls_site.get());
  header.polls_calls.set(0);
  header.polls_ticks.set(0);
  if (fold_until_ == 0) {
    if (!push(run)) start_folding(run);
  } else if (header.last_end.get() < fold_until_) {
    fold(run);
  } else {
    keep_while_folding(run);
  }
}

// A thread that was preempted among untimed polls was inside one as often as it is when it runs.
// One that went to sleep did so between two.
uint64_t Recorder::off_cpu_in_polls(uint64_t span, uint64_t calls, double inside) {
  const double span_ns = static_cast<double>(span) * ns_per_tick_;
  const auto all_off_ns = static_cast<double>(std::max<int64_t>(read_off_cpu_ns(), 0));
  const double off_ns = std::min(all_off_ns, span_ns);
  const Permit permit;
  const int64_t switches = permit ? usage_of(RUSAGE_THREAD).ru_nvcsw : -1;
  const bool slept = std::exchange(voluntary_switches_, switches) != switches;
  const double running = std::max({static_cast<double>(calls) * ticks_per_poll_, inside, 1.0,
                                   (span_ns - off_ns - kSwitchNs) / ns_per_tick_});
  const double inside_ns = slept ? 0 : off_ns * inside / running;
  header_->off_cpu_in_mpi_ns.add(static_cast<uint64_t>(inside_ns + all_off_ns - off_ns));
  return static_cast<uint64_t>(inside_ns / ns_per_tick_);
}

void Recorder::settle_polls(uint64_t now) {
  const uint64_t start = header_->last_end.get();
  now = std::max(now, start);
  const uint64_t span = now - start;
  const auto untimed_at = [&](const Poller& poller) {
    return header_->sites[poller.site].calls.get() - poller.settled_calls;
  };
  uint64_t calls = 0;
  double estimate = 0;
  for (uint32_t i = 0; i < poller_count_; ++i) {
    calls += untimed_at(pollers_[i]);
    estimate += static_cast<double>(untimed_at(pollers_[i])) * pollers_[i].next_ticks;
  }
  if (calls != 0) {
    auto inside = static_cast<uint64_t>(std::min(estimate, static_cast<double>(span)));
    if (span > long_stretch_ticks_) {
      inside = std::min(span, inside + off_cpu_in_polls(span, calls, static_cast<double>(inside)));
    } else if (span < kIntervalsUntilStale * sample_span_ticks_) {
      ticks_per_poll_ +=
          (static_cast<double>(span) / static_cast<double>(calls) - ticks_per_poll_) / 4;
    }
    uint64_t credited = 0;
    for (uint32_t i = 0; i < poller_count_; ++i) {
      Poller& poller = pollers_[i];
      const double share = static_cast<double>(untimed_at(poller)) * poller.next_ticks / estimate;
      const auto ticks = static_cast<uint64_t>(share * static_cast<double>(inside));
      header_->sites[poller.site].ticks.add(ticks);
      poller.settled_calls += untimed_at(poller);
      credited += ticks;
    }
    add_polls(pollers_[0].site, start, now, calls, credited);
  }
  for (uint32_t i = poller_count_; i-- > 0;) {
    if (now - pollers_[i].sampled_at > kIntervalsUntilStale * sample_span_ticks_) drop(pollers_[i]);
  }
}

void Recorder::take_sample(Poller& poller, uint64_t stop, uint64_t ticks) {
  mpi::Site& site = header_->sites[poller.site];
  const uint64_t calls = site.calls.get();
  // Single samples are noisy, but one far above the average may be the first of many such.
  const double own = static_cast<double>(ticks) - static_cast<double>(clock_ticks_);
  const bool is_outlier = ticks > 4 * (static_cast<uint64_t>(poller.next_ticks) + clock_ticks_);
  if (!is_outlier) poller.usual_ticks += (own - poller.usual_ticks) / 8;
  // Some processors run a short poll during the two readings, so it may take that long unseen.
  poller.next_ticks =
      std::max({is_outlier ? own : poller.usual_ticks, 2 * static_cast<double>(clock_ticks_), 1.0});

  const uint64_t since = calls - std::exchange(poller.sampled_calls, calls);
  const uint64_t span = std::max<uint64_t>(stop - std::exchange(poller.sampled_at, stop), 1);
  const uint64_t untimed = std::min({since * sample_span_ticks_ / span, 8 * since, kMostUntimed});
  if (untimed < 2) return drop(poller);
  // From half to all of that, so that the samples lock on to no pattern of the library's.
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  site.untimed_until = calls + untimed - (untimed * (random_ >> 48) >> 17);
}

void Recorder::end_poll(uint32_t site, uint64_t start, uint64_t stop, Payload payload,
                        bool is_empty) {
  mpi::Site& totals = header_->sites[site];
  const uint64_t ticks = stop > start ? stop - start : 0;
  const uint64_t last_end = header_->last_end.get();
  Poller* poller = poller_of(site);
  if (poller != nullptr && is_empty && ticks < sample_span_ticks_) {
    totals.calls.add(1);
    totals.ticks.add(ticks);
    header_->in_call_since.set(0);
    add_polls(site, start, start + ticks, 1, ticks);
    poller->settled_calls = totals.calls.get();
    return take_sample(*poller, stop, ticks);
  }
  close_polls();
  end(site, start, stop, payload);
  const bool is_quick = is_empty && stop - last_end < sample_span_ticks_ / 4;
  const bool follows_poll = std::exchange(last_poll_end_, stop) == last_end || poller_count_ != 0;
  quick_polls_ = !is_quick ? 0 : follows_poll ? quick_polls_ + 1 : 1;
  if (poller != nullptr) {
    poller->settled_calls = totals.calls.get();
  } else if (quick_polls_ >= kQuickPollsForRun && poller_count_ < pollers_.size()) {
    const uint64_t calls = totals.calls.get();
    const double own =
        std::max(static_cast<double>(ticks) - static_cast<double>(clock_ticks_), 1.0);
    pollers_[poller_count_++] = {site, calls, calls, stop, own, own};
    ticks_per_poll_ = own;
    totals.untimed_until = calls + kQuickPollsForRun;
  }
}

// What exceeds the usual pace was either this poll or work before it. Only a message of some size
// can make a poll slow.
uint64_t Recorder::begin_late(uint32_t site, uint64_t stop, uint64_t bytes) {
  const Poller& poller = *poller_of(site);
  const auto span = static_cast<double>(stop - std::min(stop, header_->last_end.get()));
  const auto polls = static_cast<double>(header_->sites[site].calls.get() - poller.settled_calls);
  const double copying = static_cast<double>(bytes) * kLongestNsPerByte / ns_per_tick_;
  const double excess = std::clamp(span - (polls + 1) * ticks_per_poll_, 0.0, copying);
  const uint64_t start = stop - static_cast<uint64_t>(std::min(poller.next_ticks + excess, span));
  settle_polls(start);
  close_polls();
  const uint64_t gap = start - std::min(start, header_->last_end.get());
  if (gap > long_stretch_ticks_) account_off_cpu(gap, false);
  return start;
}

void Recorder::end_thread() {
  settle_polls(mpi::read_ticks());
  while (poller_count_ != 0) drop(pollers_[0]);
}

}  // namespace perfwrap::shim
