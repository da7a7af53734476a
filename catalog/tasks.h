// Whether a process is one of several that a launcher has started, by its settings.
#pragma once

#include "base/text.h"

namespace perfwrap::catalog {

struct Task {
  int64_t rank = 0, count = 0;
  std::string launch;  // the same in all of them, and as far as the launcher tells, in no others
};

// Nothing for a task on its own, and in the shell of salloc or srun --pty.
std::optional<Task> task_among_several(const Strings& settings);

// The number of its step, unless that is the batch script's or an interactive one.
std::optional<int64_t> slurm_step_of(const Strings& settings);

// The files that the MPI which understands this task's launcher may have, between blanks.
std::string_view mpi_libraries_for(const Strings& settings);

// Whether it runs the copy that Slurm makes of a batch script, and removes after the job.
bool is_batch_script(const Strings& command);

}  // namespace perfwrap::catalog
