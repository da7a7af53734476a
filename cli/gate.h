// What a run must satisfy for `perfwrap report` to end with 0.
#pragma once

#include "report/db/report.h"

namespace perfwrap::cli {

class Gate {
 public:
  // Both are as typed. Throws Error if one makes no sense.
  Gate(const std::optional<std::string>& rules, const std::optional<std::string>& efficiency);

  [[nodiscard]] bool is_set() const { return !rules_.empty() || least_efficiency_; }
  // Says on stderr, after `lead`, why it fails and what could not be checked. A sweep's baseline of
  // one worker needs no efficiency.
  [[nodiscard]] bool passes(const db::Report& report, const std::string& lead,
                            bool is_baseline = false) const;

 private:
  Strings rules_;
  std::optional<double> least_efficiency_;
};

}  // namespace perfwrap::cli
