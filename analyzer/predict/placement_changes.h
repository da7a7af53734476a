// Changes to where the threads run.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

Change without_quota();
// Every thread may use its node's whole allocation.
Change with_wide_masks();
// No thread queues while a CPU that it may use stands idle.
Change with_even_scheduling();
// By node and mask: the one that takes its place.
using MaskChanges = std::map<std::pair<int, CpuSet>, CpuSet>;
Change with_masks(MaskChanges changes);
// The members of a role that grows get CPUs wherever the job has them.
Change with_masks_of_role_joined(RoleId role);
// No other program uses the CPUs.
Change without_others();
// Each node has so many for the job alone, with no masks and no quota.
Change with_cpus(int cpus);
// The teams of thread runtimes share the CPUs out among them, and none spins on another's.
Change with_fitting_teams();
// There are no more workers than CPUs, so none spins on another's CPU or has a round to itself.
Change with_fitting_workers();
Change without_spinning_outside_teams();

}  // namespace perfwrap::model
