// Splits the difference between two runs into causes whose seconds add up.
//
// A run's time is its rules' losses, plus the time in which nothing ran, plus its useful CPU time
// over the number of CPUs that it would keep busy without those losses. Each term's difference is a
// cause.
#pragma once

#include "analyzer/store/report.h"

namespace perfwrap::compare {

struct Cause {
  std::string cause;  // a rule, "core-speed" or "parallelism"
  double seconds = 0;
  std::string summary;
};

struct Comparison {
  double a_s = 0, b_s = 0;  // B's is scaled to A's work
  std::string a_workers, b_workers;
  std::vector<Cause> causes;  // those that explain the difference first, the largest at the top
  double unexplained_s = 0;
  Strings warnings;

  [[nodiscard]] double difference_s() const { return b_s - a_s; }
};

// `work_ratio` is A's amount of work over B's; without it the two are taken as equal.
Comparison compare(const store::Report& a, const store::Report& b,
                   std::optional<double> work_ratio);

}  // namespace perfwrap::compare
