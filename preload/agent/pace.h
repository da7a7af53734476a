// How often the agent samples: as fast as its CPU budget allows, and slower as a run gets long.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace perfwrap::agent {

// A killed job loses at most its last second, so the agent writes a little more often than that.
inline constexpr int64_t kLongestWriteIntervalNs = 900 * kMillisecond;

constexpr int64_t write_interval_ns(int64_t elapsed_ns) {
  return std::clamp(elapsed_ns / 2, 200 * kMillisecond, kLongestWriteIntervalNs);
}

// Up to this age, a run is sampled most densely.
inline constexpr int64_t kShortRunNs = 30 * kSecond;

// While someone watches, a run of any length is sampled as a short one is.
constexpr int64_t apparent_age_ns(int64_t elapsed_ns, bool is_watched) {
  return is_watched ? std::min(elapsed_ns, kShortRunNs) : elapsed_ns;
}
// It then also gets a burst of timed waits this often.
inline constexpr int64_t kWatchedPeriodNs = 4 * kSecond;

// Between two readings of the threads' counts of calls, which tell the steps between bursts.
constexpr int64_t count_interval_ns(int64_t elapsed_ns) {
  return std::clamp(elapsed_ns / 400, 50 * kMillisecond, 10 * kSecond);
}

// Shells and helpers stay below this. Counting and sampling slow a thread's context switches a
// little.
inline constexpr int64_t kBusyCpuNs = 20 * kMillisecond;

// Between the samples of all threads, processes this young are looked at. Else those that live for
// less than an interval would have stacks only of their ends.
inline constexpr int64_t kNewcomerNs = kSecond;
// `spent_ns` is the CPU time that all such looks have taken. A process's first stacks then cost
// three times as much again. Together that gets 1% of one CPU, and two seconds' share in advance.
constexpr int64_t newcomer_interval_ns(int64_t elapsed_ns, int64_t spent_ns) {
  return std::max(elapsed_ns < kShortRunNs ? 2 * kBusyCpuNs : elapsed_ns,
                  400 * spent_ns - elapsed_ns - 2 * kSecond);
}

// Among more threads, the I/O of one is read only when it has been that busy since.
inline constexpr size_t kCrowdThreads = 256;

// The CPU time of a thread between two of its stacks. `cost_ns` is what one stack takes the agent.
constexpr int64_t stack_period_ns(int64_t elapsed_ns, double busy_cpus, int64_t cost_ns) {
  // A short run gets this many a second on the node, as far as 2% of one CPU pays for them. On a
  // large node each busy thread gets some tens, which tell whether it spins, as far as 1% does.
  constexpr double kStacksPerSecond = 220, kLongestWantedNs = 40e6;
  const double cpus = std::max(busy_cpus, 1.0);
  const double one_percent_ns = 100 * cpus * static_cast<double>(cost_ns);
  const double period_ns =
      std::max(std::min(cpus * 1e9 / kStacksPerSecond, std::max(kLongestWantedNs, one_percent_ns)),
               one_percent_ns / 2);
  // Each doubling of the run adds as many stacks, down to what a day can store and 0.2% pays for.
  constexpr double kLongestNs = 500e6;
  int64_t slowing = 1;
  while (slowing * kShortRunNs < elapsed_ns) slowing *= 2;
  return static_cast<int64_t>(
      std::min(period_ns * static_cast<double>(slowing), std::max(kLongestNs, 5 * one_percent_ns)));
}

// Each period begins with a burst of timed waits. A short run has two a second, and each doubling
// of a longer one adds four.
constexpr int64_t wait_period_start_ns(int64_t period) {
  constexpr int64_t kEarlyPeriods = 16, kEarlyNs = kSecond / 2, kInDoubling = 4, kLongestShift = 24;
  if (period <= kEarlyPeriods) return period * kEarlyNs;
  const int64_t later = period - kEarlyPeriods;
  return (kEarlyPeriods * kEarlyNs << std::min(later / kInDoubling, kLongestShift)) / kInDoubling *
         (kInDoubling + later % kInDoubling);
}

// How many events a burst may have: some tens of hand-overs for each thread.
constexpr int64_t wait_events(int64_t threads) {
  return std::clamp<int64_t>(128 * threads, 8'000, 64'000);
}

// `cost_ns` is the CPU time that one sample takes. `sleeps` is whether the job's threads do.
constexpr int64_t sample_interval_ns(int64_t elapsed_ns, int64_t cost_ns, bool sleeps = false) {
  // Sampling gets 0.4% of one CPU, which leaves the rest of 1% for starting, waking and writing.
  constexpr int64_t kUsualDivisor = 250;
  // Only these samples tell which function sleeps, so such a job gets up to 2.5% in its first
  // seconds.
  const int64_t divisor =
      sleeps ? std::clamp<int64_t>(elapsed_ns / (25 * kMillisecond), 40, kUsualDivisor)
             : kUsualDivisor;
  // With thousands of threads it may take 1.5% rather than sample less than once a write.
  constexpr int64_t kLargeJobDivisor = 66;
  // Shares of time come from counting samples, so a short run gets a few hundred. One of ten
  // minutes needs no more than 600.
  const int64_t wanted_ns = std::max(
      std::clamp(elapsed_ns / 200, 20 * kMillisecond, 100 * kMillisecond), elapsed_ns / 600);
  const int64_t usual_ns = std::max(wanted_ns, cost_ns * divisor);
  return std::min(usual_ns, std::max(write_interval_ns(elapsed_ns), cost_ns * kLargeJobDivisor));
}

}  // namespace perfwrap::agent
