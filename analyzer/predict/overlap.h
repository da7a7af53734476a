// What another number of members can do, by how much the present ones work at the same time.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

// Of the role's work, if that is divided anew. A role whose members take turns has 1 for any
// number.
double speed_with(const Trace& trace, RoleId role, int members);

}  // namespace perfwrap::model
