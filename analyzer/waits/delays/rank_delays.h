#pragma once

#include "analyzer/waits/delays/member_time.h"

namespace perfwrap::model {

// What the ranks of one world lose inside MPI, and before it has started.
void add_rank_delays(TeamWindows& part);

}  // namespace perfwrap::model
