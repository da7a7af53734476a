// The bars that lead from one run's time to another's.
#pragma once

#include "report/compare/compare.h"

namespace perfwrap::render {

struct Waterfall {
  enum Kind : uint8_t { kTotal, kLoss, kGain, kUnknown };
  struct Step {
    std::string name, amount, reason;
    Kind kind = kTotal;
    double from_s = 0, to_s = 0;
  };

  std::vector<Step> steps;
  double least_s = 0, most_s = 1e-9;

  // Of the width that the bars need.
  [[nodiscard]] double share_at(double time_s) const {
    return (time_s - least_s) / (most_s - least_s);
  }
};

Waterfall waterfall_of(const compare::Comparison& comparison);

}  // namespace perfwrap::render
