#pragma once

#include "analyzer/waits/model.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

// Runs every rule, and charges each lost second to one of them.
Verdict judge(const model::Model& model);

}  // namespace perfwrap::rules
