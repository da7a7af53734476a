// The part of an analysis that the other members of a crew take off its leader.
#pragma once

#include "base/crew.h"

namespace perfwrap {

// Returns once the leader has left. Throws Error for a failure of its own.
void help_leader(Crew& crew);

}  // namespace perfwrap
