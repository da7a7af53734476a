// The scaling curve of one job, run with several numbers of workers. docs/model.md has the method.
#pragma once

#include "report/db/report.h"

namespace perfwrap::compare {

struct SweepRun {
  int64_t workers = 0;
  std::string folder;
  std::optional<db::Report> report;  // none if it has none that can be read
  std::string problem;               // why it does not count, if it does not
};

struct SweepPoint {
  int64_t workers = 0;
  std::vector<size_t> runs;  // those that count, as positions in Sweep::runs, the fastest first
  // Times are for the work of the first point that has a run.
  double time_s = 0, least_s = 0, most_s = 0;  // the median, and the range
  double cpus = 0;                             // that the workers need, as far as the job had them
  double speedup = 0, efficiency = 0;          // against that first point

  [[nodiscard]] bool counts() const { return !runs.empty(); }
  [[nodiscard]] double core_hours() const { return cpus * time_s / 3600; }
};

// The step from which more workers no longer pay.
struct ScalingLimit {
  int64_t from = 0, to = 0;
  std::string cause;  // a rule, "core-speed", "parallelism" or "unexplained"
  std::string summary;
};

struct Sweep {
  Strings command;
  std::vector<SweepRun> runs;
  std::vector<SweepPoint> points;  // the fewest workers first
  bool by_marks = false, is_redacted = false;
  std::optional<int64_t> best_for_time, best_for_core_hours;
  std::optional<ScalingLimit> limit;  // none if it scales to the end
  Strings warnings;

  // The report of the point's median run. The point must count.
  [[nodiscard]] const db::Report& typical(const SweepPoint& point) const;
};

Sweep analyze_sweep(Strings command, std::vector<SweepRun> runs);

}  // namespace perfwrap::compare
