// What serial-bottleneck and slow-stage share: the role that sets the pace holds up others, while
// CPUs stand idle.
#pragma once

#include "analyzer/rules/rule.h"

namespace perfwrap::rules {

// Clear unless the role has one member, or several, as asked for.
Answer judge_stage(const Situation& situation, bool of_one_member);

}  // namespace perfwrap::rules
