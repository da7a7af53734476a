#pragma once

#include "analyzer/waits/delays/member_time.h"

namespace perfwrap::model {

// While memory is short, waiting for storage is for pages that the kernel had to give up. Moves
// that from kForStorage to kForMemory, and adds the time spent freeing pages.
void add_memory_delays(TeamWindows& part, const std::vector<int>& feeders);

}  // namespace perfwrap::model
