// Asks each rule, and prices what it finds by a replay on top of the findings before it.
#pragma once

#include "analyzer/predict/pace.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

// `paces` are the unchanged run's.
inline constexpr const char* kFaultInRule = "perfwrap has a fault in this rule";

Verdict judge(const model::Baseline& baseline, const model::Paces& paces);

}  // namespace perfwrap::rules
