// How often the agent samples: as fast as its CPU budget allows, and slower as a run gets long.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/clock.h"

namespace perfwrap::agent {

// A killed job loses at most its last second, so the agent writes a little more often than that.
inline constexpr int64_t kLongestWriteIntervalNs = 900 * kMillisecond;

constexpr int64_t write_interval_ns(int64_t elapsed_ns) {
  return std::clamp(elapsed_ns / 2, 200 * kMillisecond, kLongestWriteIntervalNs);
}

// `cost_ns` is the CPU time that one sample takes.
constexpr int64_t sample_interval_ns(int64_t elapsed_ns, int64_t cost_ns) {
  // Sampling gets 0.4% of one CPU, which leaves the rest of 1% for starting, waking and writing.
  constexpr int64_t kUsualDivisor = 250;
  // With thousands of threads it may take 3% rather than sample less than once a write.
  constexpr int64_t kLargeJobDivisor = 33;
  // A run of any length gets a few dozen samples at least; one of ten minutes needs no more than
  // 600.
  const int64_t wanted_ns = std::max(
      std::clamp(elapsed_ns / 20, 20 * kMillisecond, 100 * kMillisecond), elapsed_ns / 600);
  const int64_t usual_ns = std::max(wanted_ns, cost_ns * kUsualDivisor);
  return std::max(std::min(usual_ns, write_interval_ns(elapsed_ns)), cost_ns * kLargeJobDivisor);
}

}  // namespace perfwrap::agent
