// What to do about a role that sets the pace: each fix is one that a replay or the waits support.
#pragma once

#include "analyzer/rules/held_up.h"

namespace perfwrap::rules {

// For the first thread of an OpenMP team: says what sharing the work would gain. If that is the
// fix, since the work is in a parallel region already, returns the change that it makes.
std::optional<model::Change> add_team_fix(const Situation& situation, const model::Pace& pace,
                                          Finding& finding);
// One that makes the work faster, with the evidence for it. `others` is not empty.
void add_stage_fix(const Situation& situation, const model::Pace& pace,
                   const std::vector<Other>& others, Finding& finding);

}  // namespace perfwrap::rules
