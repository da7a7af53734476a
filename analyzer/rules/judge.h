// Asks each rule, and prices what it finds by a replay on top of the findings before it.
#pragma once

#include "analyzer/predict/pace.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

// Why a rule was not judged, if it looked for something that is not there.
inline constexpr const char* kFaultInRule = "perfwrap has a fault in this rule";

// `paces` are the unchanged run's.
Verdict judge(const model::Baseline& baseline, const model::Paces& paces);

}  // namespace perfwrap::rules
