// Puts the agents of an MPI job on one clock. Their wall clocks are only the first guess.
//
// Ranks leave a collective that synchronises at nearly the same moment, and a message cannot arrive
// before it was sent. Each part of the run gives the best such comparison of two agents, and a line
// through those gives the offset and the drift.
#pragma once

#include "analyzer/mpi/communicators.h"

namespace perfwrap::model {

// Moves every time of each agent, and fills in Agent::clock.
Recording align_clocks(Recording recording);

// A helper's part in that.
void compare_clocks_for_leader(const Recording& recording, const Communicators& communicators,
                               bool by_messages);

// Moves each time by the offset and the drift of its agent's clock.
void apply_clocks(Recording& recording);

}  // namespace perfwrap::model
