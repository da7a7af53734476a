// Splits the difference between two runs into causes whose seconds add up. docs/model.md has the
// method.
#pragma once

#include "report/db/report.h"

namespace perfwrap::compare {

// The causes that are no rule.
inline constexpr const char* kCoreSpeed = "core-speed";
inline constexpr const char* kParallelism = "parallelism";

struct Cause {
  struct Part {
    std::string name;
    double seconds = 0;
  };

  std::string cause;
  double seconds = 0;
  std::string summary;
  std::vector<Part> parts;  // of core-speed, where counters split it; they add up to `seconds`
};

// How much work each run did, in any one unit.
struct Work {
  double a = 1, b = 1;
  // The user said so, the program marked it, or both took steps that seem to be the same.
  enum Source : uint8_t { kOption, kMarks, kSteps } source = kOption;
};

struct Side {
  std::string workers;  // in words
  double wall_s = 0;
  double fixed_s = 0;  // of that, what more work would not lengthen
};

struct SetupDifference {
  std::string name, a, b;
};

struct FunctionChange {
  db::Row function;         // as in Inside::all_functions
  double a_s = 0, b_s = 0;  // CPU time, for A's work
};

struct Comparison {
  Side a, b;
  std::optional<Work> work;   // without it the two are taken as equal
  bool is_same = false;       // they differ by no more than noise, and so have no causes
  std::vector<Cause> causes;  // those that explain the difference first, the largest at the top
  double unexplained_s = 0;
  std::string unexplained_summary;  // what is known about it, if anything
  std::vector<SetupDifference> setup;
  std::vector<FunctionChange> functions;
  Strings warnings;
  std::string unlikeness;  // the one of them which says that the work seems to differ

  [[nodiscard]] double scale() const { return work ? work->a / work->b : 1; }
  // B's time for A's work.
  [[nodiscard]] double b_s() const { return b.wall_s + (b.wall_s - b.fixed_s) * (scale() - 1); }
  [[nodiscard]] double difference_s() const { return b_s() - a.wall_s; }
  // Whether two runs of one job can differ by that much.
  [[nodiscard]] bool is_noise(double seconds) const;
  // Though perhaps for other reasons.
  [[nodiscard]] bool is_as_fast() const { return is_noise(difference_s()); }
};

// Without `work` it takes the programs' marks, if both runs have them, or else their steps.
Comparison compare(const db::Report& a, const db::Report& b,
                   std::optional<Work> work = std::nullopt);

// A run that was timed and not recorded.
struct Baseline {
  double seconds = 0;
  std::optional<int64_t> workers;
};

Comparison compare(const Baseline& a, const db::Report& b, std::optional<Work> work);

}  // namespace perfwrap::compare
