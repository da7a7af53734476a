#include "analyzer/ledger/thread_time.h"

#include <algorithm>

#include "analyzer/ledger/masks.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// What MPI needs of a CPU when nobody is late: typical figures for one call and for a copy.
constexpr double kCallCostS = 0.5e-6, kBytesPerSecond = 5e9;

struct Interval {
  double length_s = 0, cpu_s = 0, queue_s = 0, kernel_s = 0, mpi_s = 0, time_slices = 0;

  // The least and most CPU time that can have been inside MPI.
  [[nodiscard]] double least_mpi_cpu_s() const {
    return std::clamp(cpu_s - (length_s - mpi_s), 0.0, most_mpi_cpu_s());
  }
  [[nodiscard]] double most_mpi_cpu_s() const { return std::min(cpu_s, mpi_s); }
};

// The kernel adds queue time only when the thread next runs, and CPU time at the next tick. So what
// does not fit in an interval belongs to those before it.
std::vector<Interval> intervals_of(const Thread& thread) {
  std::vector<Interval> intervals(thread.samples.size() - 1);
  Interval late;
  for (size_t i = intervals.size(); i-- > 0;) {
    const spool::ThreadSample& from = thread.samples[i];
    const spool::ThreadSample& to = thread.samples[i + 1];
    const auto grown = [&](int64_t spool::ThreadSample::*total) {
      return std::max(to_seconds(to.*total) - to_seconds(from.*total), 0.0);
    };
    Interval& interval = intervals[i];
    interval.length_s =
        std::max(grown(&spool::ThreadSample::time_ns) -
                     to_seconds(thread.absent_until(i + 1) - thread.absent_until(i)),
                 0.0);
    interval.time_slices = grown(&spool::ThreadSample::slices) * 1e9;
    const auto fit = [&](double Interval::*part, double amount_s, double room_s) {
      late.*part += amount_s;
      interval.*part = std::clamp(late.*part, 0.0, std::max(room_s, 0.0));
      late.*part -= interval.*part;
    };
    // The birth is known less exactly than the totals, so the first interval takes what is left.
    const double room_s = i == 0 ? 1e18 : interval.length_s;
    fit(&Interval::cpu_s, grown(&spool::ThreadSample::cpu_ns), room_s);
    fit(&Interval::queue_s, grown(&spool::ThreadSample::queue_ns), room_s - interval.cpu_s);
    fit(&Interval::kernel_s, grown(&spool::ThreadSample::kernel_ns), interval.cpu_s);
    fit(&Interval::mpi_s, grown(&spool::ThreadSample::mpi_ns), room_s);
  }
  return intervals;
}

// Shares of one second, as the thread was caught waiting over its whole life.
Account usual_waits(const Thread& thread) {
  Account seen;
  for (size_t i = 1; i < thread.samples.size(); ++i) {
    const spool::ThreadSample& sample = thread.samples[i];
    if (sample.state != spool::State::Runnable)
      seen.in[blocked_state(sample.state, sample.flags)] += 1;
  }
  // The kernel names no wait for a moment after a thread has blocked.
  if (2 * seen.in[kBlockedUnknown] < seen.blocked_s()) seen.in[kBlockedUnknown] = 0;
  if (seen.blocked_s() == 0) seen.in[kBlockedUnknown] = 1;
  Account shares;
  shares.add(seen, 1 / seen.blocked_s());
  return shares;
}

}  // namespace

State blocked_state(spool::State state, int64_t flags) {
  switch (state) {
    case spool::State::OnWorker:
      return kOnWorker;
    case spool::State::OnLock:
      return (flags & spool::kWaitsForGil) != 0 ? kOnGil : kOnLock;
    case spool::State::OnStorage:
      return kOnStorage;
    case spool::State::Asleep:
      return kAsleep;
    default:
      return kBlockedUnknown;
  }
}

std::vector<SampledSpan> spans_of(const Thread& thread) {
  const std::vector<Interval> intervals = intervals_of(thread);
  const Account waits = usual_waits(thread);

  // The shim measured the CPU time inside MPI as a total. It goes where there is room for it.
  double least_s = 0;
  double most_s = 0;
  for (const Interval& interval : intervals) {
    least_s += interval.least_mpi_cpu_s();
    most_s += interval.most_mpi_cpu_s();
  }
  const double mpi_cpu_s =
      std::clamp(to_seconds(thread.totals().mpi_ns - thread.off_cpu_in_mpi_ns), least_s, most_s);
  const double filled = most_s > least_s ? (mpi_cpu_s - least_s) / (most_s - least_s) : 0;
  const double transfer_s = static_cast<double>(thread.mpi_calls) * kCallCostS +
                            static_cast<double>(thread.mpi_bytes) / kBytesPerSecond;
  const double waiting_share = mpi_cpu_s > transfer_s ? 1 - transfer_s / mpi_cpu_s : 0;

  std::vector<SampledSpan> spans;
  spans.reserve(intervals.size());
  for (size_t i = 0; i < intervals.size(); ++i) {
    const Interval& interval = intervals[i];
    const spool::ThreadSample& from = thread.samples[i];
    const spool::ThreadSample& to = thread.samples[i + 1];
    Account account;
    account.in[kInMpi] =
        interval.least_mpi_cpu_s() * (1 - filled) + interval.most_mpi_cpu_s() * filled;
    // Kernel time goes to MPI first: that is where a rank yields and polls.
    account.in[kInKernel] = std::max(interval.kernel_s - account.in[kInMpi], 0.0);
    account.in[kWorking] =
        std::max(interval.cpu_s - account.in[kInMpi] - account.in[kInKernel], 0.0);
    account.in[kBehindOwn] = interval.queue_s;
    const double blocked_s = std::max(interval.length_s - interval.cpu_s - interval.queue_s, 0.0);
    const spool::ThreadSample& seen = to.state != spool::State::Runnable || i == 0 ? to : from;
    if (seen.state == spool::State::Runnable ||
        (seen.state == spool::State::Unknown && interval.time_slices > 0)) {
      account.add(waits, blocked_s);
    } else {
      account.in[blocked_state(seen.state, seen.flags)] = blocked_s;
    }
    spans.push_back(
        {from.time_ns, to.time_ns, static_cast<int>(to.last_cpu), account, interval.mpi_s,
         account.in[kInMpi] * waiting_share, interval.time_slices,
         std::max(static_cast<double>(to.minor_faults) - static_cast<double>(from.minor_faults),
                  0.0)});
  }
  return spans;
}

std::map<int, ThreadWindow> slice_thread(const Recording& recording, int index,
                                         const Windows& windows) {
  const Thread& thread = recording.threads[index];
  std::map<int, ThreadWindow> result;
  for (const SampledSpan& span : spans_of(thread)) {
    windows.spread(span.from_ns, span.to_ns, [&](int window, double share) {
      ThreadWindow& part = result[window];
      part.slice.account.add(span.account, share);
      part.slice.mpi_s += share * span.mpi_s;
      part.slice.mpi_waiting_s += share * span.mpi_waiting_s;
      part.slice.time_slices += share * span.time_slices;
      part.slice.faults += share * span.faults;
      part.cpu_s[span.last_cpu] += share * span.account.cpu_s();
    });
  }
  for (auto& [window, part] : result) {
    const auto edge_ns = [&](int at) {
      return std::clamp(static_cast<int64_t>(at * windows.length_s * 1e9), thread.start_ns(),
                        thread.end_ns());
    };
    part.slice.thread = index;
    part.slice.mask = mask_at(thread, (edge_ns(window) + edge_ns(window + 1)) / 2);
  }
  return result;
}

}  // namespace perfwrap::model
