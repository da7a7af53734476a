// A recording may come from anyone, and be of any size. docs/safety.md states these.
#pragma once

#include <cstdint>
#include <string>

#include "common/clock.h"
#include "common/error.h"

namespace perfwrap::ingest {

// Beyond these it is refused.
inline constexpr size_t kMostSpoolFiles = 100'000;
inline constexpr size_t kMostLives = 2'000'000;  // processes, and likewise threads
inline constexpr int64_t kMostWallNs = 400 * 86'400 * kSecond;
// A call takes over a third of a byte, since its times are noisy.
inline constexpr size_t kEventsAlwaysAllowed = 1 << 20, kMostEventsInByte = 64;

// Beyond these it is thinned: samples of all threads together, and of one.
inline constexpr size_t kSampleBudget = 720'000, kMostSamples = 2048, kLeastSamples = 32;

[[noreturn]] inline void refuse(const std::string& excess) {
  throw Error("the recording has " + excess + ", which is beyond what perfwrap reads");
}

}  // namespace perfwrap::ingest
