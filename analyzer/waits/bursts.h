// The stretches of the run in which the waits of all nodes are known, as far as a replay can afford
// them.
#pragma once

#include "analyzer/waits/mpi_edges.h"

namespace perfwrap::model {

// Whether the shim timed the waits of the threads that do the work.
bool has_timed_waits(const Measurements& model);

// Those in which this agent has timed all calls, in order and apart. None if it timed none.
std::vector<TimeSpan> timed_by(const Agent& agent, int64_t wall_ns);

// By window: whether most of the ranks' time inside MPI was in calls that could be matched. A burst
// neither lies in another window nor stands for one.
std::vector<bool> find_matched_windows(const Measurements& model);
std::vector<TimeSpan> choose_bursts(const Measurements& model, const MpiEdges& mpi,
                                    const std::vector<bool>& is_matched);

}  // namespace perfwrap::model
