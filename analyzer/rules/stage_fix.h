// What to do about a role that sets the pace: each fix is one that a replay or the waits support.
#pragma once

#include "analyzer/rules/held_up.h"

namespace perfwrap::rules {

// With the evidence for it. `others` is not empty. Returns the change that the fix makes, unless
// that is to remove the work.
std::optional<model::Change> add_stage_fix(const Situation& situation, const model::Pace& pace,
                                           const std::vector<Other>& others, Finding& finding);

}  // namespace perfwrap::rules
