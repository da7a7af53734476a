// Pools that prepare input ahead of one consumer, as a DataLoader's workers do. Here the usual
// roles are reversed: workers with time to spare are healthy, and it is the consumer that must not
// wait.
#pragma once

#include "analyzer/rules/rule.h"

namespace perfwrap::rules {

// Whether the team works ahead of this thread.
bool works_ahead(const Model& model, const model::Team& team, int consumer);

// Found if the main team is such a pool, and its consumer waits for it.
Answer judge_loaders(const Model& model);

}  // namespace perfwrap::rules
