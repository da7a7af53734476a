// `srun perfwrap report RUN`: the tasks of one launch share the analysis. MPI is loaded only then.
#pragma once

#include <functional>

#include "base/crew.h"

namespace perfwrap::cli {

// Calls lead(crew) in the first task, and has the others help it. The crew is null for a process
// on its own, and where the tasks cannot reach each other. Returns the exit status.
int run_with_ranks(const std::function<int(Crew*)>& lead);

}  // namespace perfwrap::cli
