// Holds a finding's predicted gain against a second run that has its fix.
#pragma once

#include "report/db/report.h"

namespace perfwrap::compare {

struct Measurement {
  std::string run;                   // the second run's folder
  double before_s = 0, after_s = 0;  // for the first run's work
  bool by_marks = false;
  bool is_still_found = false;

  [[nodiscard]] double speedup() const { return before_s / after_s; }
};

struct Verification {
  std::optional<Finding> finding;  // none if the run has none
  // With the fixes that the finding's own fix includes. None for a failure.
  std::optional<Speedup> predicted;
  Strings included;          // those fixes' rules
  std::string command_line;  // that perfwrap runs, if it does
  bool has_second_run = false;
  std::optional<Measurement> measured;  // none if that run failed
  Strings warnings;

  // "below", "inside" or "above" the predicted range. Empty without both figures.
  [[nodiscard]] std::string_view outcome() const;
};

// For the finding at `position`, from 1. Throws Error if the run has findings, but not that many.
// `by_hand` is for a second run that the user made, with that one fix.
Verification predict(const db::Report& report, size_t position, bool by_hand);
void measure(Verification& verification, const db::Report& before, const db::Report& after,
             const std::string& after_run);

}  // namespace perfwrap::compare
