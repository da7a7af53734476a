#pragma once

#include <set>

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// Each is named for the outermost of the user's functions that has most of its time and little of
// any other's. Without one it gets a word for what it is. `leaders` are processes.
void name_roles(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                const std::set<int>& leaders, Roles& roles);

}  // namespace perfwrap::model
