// What perfwrap rebind would change: the masks that crowd threads get the job's other CPUs too.
#pragma once

#include "analyzer/predict/baseline.h"
#include "schemas/requests.h"

namespace perfwrap {

struct MaskPlan {
  struct Entry : requests::MaskChange {
    int threads = 0;
  };
  std::vector<Entry> entries;  // none if no CPU is known to be the job's beyond those masks
  Speedup speedup;             // of the steps
};

// The model must have steps.
MaskPlan plan_masks(const model::Baseline& baseline);

}  // namespace perfwrap
