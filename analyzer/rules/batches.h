// A kind of imbalance: workers are started a few at a time, and the next ones only when all of
// those have ended.
#pragma once

#include "analyzer/rules/rule.h"

namespace perfwrap::rules {

// Nothing unless some role's places stand empty for that.
std::optional<Found> of_batches(const Situation& situation);

}  // namespace perfwrap::rules
