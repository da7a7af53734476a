// A recording may come from anyone, and be of any size. docs/safety.md states these.
#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "base/error.h"

namespace perfwrap::ingest {

// Beyond these it is refused.
inline constexpr size_t kMostSpoolFiles = 100'000;
inline constexpr size_t kMostLives = 2'000'000;  // processes, and likewise threads, after folding
inline constexpr const char* kTooManyLives = "over two million processes or threads at once";
inline constexpr int64_t kMostWallNs = 400 * 86'400 * kSecond;
// A call takes over a third of a byte, since its times are noisy.
inline constexpr size_t kEventsAlwaysAllowed = 1 << 20, kMostEventsInByte = 64;

// An agent writes none so deep, and a deeper one is left out.
inline constexpr int kDeepestStack = 2048;

// Beyond these it is thinned: samples of all threads together, and of one.
inline constexpr size_t kSampleBudget = 720'000, kMostSamples = 2048, kLeastSamples = 32;

// And timed waits of all threads together, for each sample of that budget.
inline constexpr double kWaitsForSample = 0.25;

// Beyond these it is folded. Each takes about as much memory as the smallest analysis does, so that
// ten times the input never takes twice as much.
inline constexpr size_t kWholeLivesOfFile = 2048, kMostMarkRows = 50'000;

// What a report has room for.
struct Budget {
  size_t whole_lives = 8 * kWholeLivesOfFile;  // of all files together
  size_t mark_rows = kMostMarkRows;            // of steps, and likewise of phases
};

[[noreturn]] inline void refuse(const std::string& excess) {
  throw Error("the recording has " + excess + ", which is beyond what perfwrap reads");
}

}  // namespace perfwrap::ingest
