// Finds the rounds of a loop in a thread's calls. Each symbol that recurs gives a count of rounds,
// from the pattern of the gaps between its calls, and the count that most agree on is taken.
#pragma once

#include "analyzer/waits/trail.h"

namespace perfwrap::model {

// Fewer cannot be told from a program that happens to do one thing several times.
inline constexpr int kLeastSteps = 8;

struct Beats {
  int symbol = kNone;
  // By stretch: one call of each round, as its position there.
  std::vector<std::vector<size_t>> calls;
  int rounds = 0;  // that lie within a stretch
  TimeSpan span;
  int votes = 0;             // one for each round, or for each task that those hand out
  double busy_ns = 0;        // that those took
  bool has_pattern = false;  // or else each call was taken for a round, for want of one

  // For at least half of the shorter one.
  [[nodiscard]] bool overlaps(const Beats& other) const;
};

// The loop that takes most of the time comes first. Any others ran before or after it, or are a
// second choice, with a pattern, for one that has none.
std::vector<Beats> find_beats(const Trail& trail);

}  // namespace perfwrap::model
