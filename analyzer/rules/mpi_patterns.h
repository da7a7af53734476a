// Names the way in which a role's ranks wait in MPI.
#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

// Adds a sentence on the pattern and the call that have most of that waiting, if there is any.
void add_wait_pattern(const Model& model, RoleId role, Finding& finding);

}  // namespace perfwrap::rules
