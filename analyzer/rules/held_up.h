// Whom a role holds up, if it sets the pace.
#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

struct Other {
  RoleId role;
  double waited = 0;    // for the role that sets the pace, as a share of its time
  model::Share work{};  // its own, beside that role
  double work_s = 0;
};

// kNone if that is no role.
RoleId starter_of(const Model& model, RoleId role);

// The roles that it can hold up: those that it works with, and any pool. Those that wait most come
// first. None if they have nothing to do, as a parent that only waits for its pool.
std::vector<Other> others_of(const Situation& situation, RoleId role);

// The program's main thread takes what others have ready whenever it asks. That is how a prefetcher
// should work: those others are ahead, and not held up.
bool is_served_in_time(const Situation& situation, RoleId role, const std::vector<Other>& others);

}  // namespace perfwrap::rules
