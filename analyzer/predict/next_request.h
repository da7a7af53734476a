// What to ask Slurm for, to run the same job again.
#pragma once

#include "analyzer/predict/baseline.h"

namespace perfwrap::model {

// Of a complete recording. Nothing unless the job ran to its end, and ended well.
std::optional<NextRequest> plan_request(const Baseline& baseline);

}  // namespace perfwrap::model
