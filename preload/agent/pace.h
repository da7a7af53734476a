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

// Shells and helpers stay below this. Counting and sampling slow a thread's context switches a
// little.
inline constexpr int64_t kBusyCpuNs = 20 * kMillisecond;

// Among more threads, the I/O of one is read only when it has been that busy since.
inline constexpr size_t kCrowdThreads = 256;

// In a thread's CPU time. It is no round number, so that it locks on to no tick or step.
constexpr int64_t native_period_ns(int64_t elapsed_ns) {
  int64_t period_ns = 9'973'000;
  for (int64_t age_ns = 30 * kSecond; age_ns < elapsed_ns && period_ns < kSecond / 4; age_ns *= 2)
    period_ns *= 2;
  return period_ns;
}

// `cost_ns` is the CPU time that one sample takes.
constexpr int64_t sample_interval_ns(int64_t elapsed_ns, int64_t cost_ns) {
  // Sampling gets 0.4% of one CPU, which leaves the rest of 1% for starting, waking and writing.
  constexpr int64_t kUsualDivisor = 250;
  // With thousands of threads it may take 3% rather than sample less than once a write.
  constexpr int64_t kLargeJobDivisor = 33;
  // Shares of time come from counting samples, so a short run gets a few hundred. One of ten
  // minutes needs no more than 600.
  const int64_t wanted_ns = std::max(
      std::clamp(elapsed_ns / 200, 20 * kMillisecond, 100 * kMillisecond), elapsed_ns / 600);
  const int64_t usual_ns = std::max(wanted_ns, cost_ns * kUsualDivisor);
  return std::max(std::min(usual_ns, write_interval_ns(elapsed_ns)), cost_ns * kLargeJobDivisor);
}

}  // namespace perfwrap::agent
