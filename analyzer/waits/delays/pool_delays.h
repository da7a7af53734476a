// What the members of a pool wait for. How long they wait is known exactly, from the ledger. For
// whom comes from the agent's rounds, each of which shows who else was at work at that instant.
#pragma once

#include "analyzer/waits/delays/own_delays.h"

namespace perfwrap::model {

void add_pool_delays(TeamWindows& part, const OwnDelays& own);

}  // namespace perfwrap::model
