// Which ranks belong to one MPI_COMM_WORLD. The shim sends nothing, so they are joined here: by
// their launcher or Slurm step, their world's size, and when they lived.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

struct World {
  int size = 0;
  std::map<int, int> processes;  // by rank; one that was not recorded is missing
};

std::vector<World> find_worlds(const Recording& recording);

// The number that a launcher gave the process, whether or not its MPI understood.
std::optional<std::string> given_rank(const Process& process);

// The nearest launcher above the process that a user ran, or kNone.
int launcher_above(const Recording& recording, ProcessId process);

// An srun starts its tasks elsewhere, so they are seen only if they load the shim.
bool has_unrecorded_step(const Recording& recording);
// It was attached to, and has ranks: those look busy while they wait.
bool has_unseen_mpi(const Recording& recording);

}  // namespace perfwrap::model
