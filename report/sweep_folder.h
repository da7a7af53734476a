// A sweep on disk: sweep.json says what was asked for, and each run has a RUN folder beside it.
// The words that sweep.json hides are in a private file, as those of a run are.
// Nothing is rewritten as the sweep goes on, so whatever ends it leaves a folder that can be read.
#pragma once

#include "base/text.h"

namespace perfwrap::db {

struct SweepPlan {
  struct Run {
    int64_t workers = 0;
    std::string folder;  // inside the sweep's
  };
  static constexpr int64_t kMostRuns = 10000;

  Strings command;  // with {workers}; read_plan leaves its hidden words hidden
  std::vector<int64_t> workers;
  int64_t repeats = 1;

  // In the order to run them: all counts once, then all again, so that a drift touches each alike.
  [[nodiscard]] std::vector<Run> runs() const;
};

// In a run's folder: the user stopped it, whatever its exit status says.
inline constexpr const char* kInterruptedMarker = "interrupted";

bool is_sweep(const std::string& folder);
// These throw Error.
void write_plan(const std::string& folder, const SweepPlan& plan);
SweepPlan read_plan(const std::string& folder);

}  // namespace perfwrap::db
