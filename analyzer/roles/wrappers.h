// Processes that only start others and wait for their end, such as a subshell, timeout or time.
#pragma once

#include "analyzer/roles/groups.h"

namespace perfwrap::model {

// `processes` has the facts of each process.
ById<ProcessId, bool> find_wrappers(const Recording& recording,
                                    const std::vector<Member>& processes);

}  // namespace perfwrap::model
