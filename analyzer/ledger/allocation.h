// Which CPUs of each node were the job's to use.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/roles/workers.h"

namespace perfwrap::model {

struct Allocation {
  enum class Source : uint8_t { Machine, Slurm, OtherScheduler };
  Source source = Source::Machine;
  // The job could have run on these, with other masks.
  CpuSet cpus;
  // These it was meant to fill: `cpus`, less those that the user kept perfwrap itself away from.
  CpuSet offered;
  // Those of them that are known to have been given to it, and that rebind may therefore use.
  CpuSet certain;
  // Slurm gave a count alone, and the idlest CPUs stand in for those that no mask revealed.
  bool assumed = false;
  // A node without workers, such as a login node, is no part of the account.
  bool has_workers = false;
};

ById<NodeId, Allocation> find_allocations(const Recording& recording, const Workers& workers);

}  // namespace perfwrap::model
