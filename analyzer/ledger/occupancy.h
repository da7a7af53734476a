// How the job filled one node's cores in one window. Several rules share these measures.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

// All in seconds of one CPU or core.
struct Sharing {
  double job_s = 0;
  double shared_s = 0;          // a core ran two of the job's threads at once, at the least
  double free_allocated_s = 0;  // whole cores idle, in the allocation
  double avoidable_s = 0;       // the part of shared_s that free cores could have taken
};
Sharing measure_sharing(const Measurements& model, NodeId node, const NodeWindow& window);

struct Occupancy {
  int busy_workers = 0;  // that wanted a CPU for a fair part of the window
  double demand = 0;     // for CPUs, of all the job's threads
  // Of the workers, idle helpers aside; or the demand, if that is more.
  double threads = 0;
  double absent = 0;  // workers that are between two of their lives
  // That the job could have filled: offered, within its quota, not used by others.
  double free_cores = 0;
  bool saturated = false;  // a pool of two or more, all at work nearly all the time
};
Occupancy measure_occupancy(const Measurements& model, NodeId node, const NodeWindow& window);

// The smallest quota over any of the node's workers, in CPUs.
std::optional<double> quota_on(const Measurements& model, NodeId node);

}  // namespace perfwrap::model
