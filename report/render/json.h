// The JSON forms. Scripts rely on them: add keys, and rename none.
#pragma once

#include "report/compare/compare.h"
#include "report/compare/sweep.h"
#include "report/compare/verify.h"
#include "report/db/report.h"

namespace perfwrap::render {

std::string report_json(const db::Report& report);
std::string comparison_json(const compare::Comparison& comparison);
std::string verification_json(const compare::Verification& verification);
std::string sweep_json(const compare::Sweep& sweep);

}  // namespace perfwrap::render
