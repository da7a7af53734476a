// The JSON forms. Scripts rely on them: add keys, and rename none.
#pragma once

#include "analyzer/compare/compare.h"
#include "analyzer/compare/sweep.h"
#include "analyzer/compare/verify.h"
#include "analyzer/store/query.h"
#include "analyzer/store/report.h"

namespace perfwrap::render {

std::string report_json(const store::Report& report);
std::string comparison_json(const compare::Comparison& comparison);
std::string verification_json(const compare::Verification& verification);
std::string sweep_json(const compare::Sweep& sweep);
// One object, on one line.
std::string row_json(const Strings& columns, const std::vector<store::Value>& row);

}  // namespace perfwrap::render
