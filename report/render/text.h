// Reports for a terminal or a Slurm log.
#pragma once

#include "report/compare/compare.h"
#include "report/compare/sweep.h"
#include "report/compare/verify.h"

namespace perfwrap::render {

struct TextStyle {
  bool colour = false;
  bool with_details = false;  // adds the roles' waits, the workers, MPI and the functions
};

// The fix's line to paste, if it has one.
std::string paste_lines(size_t indent, const Fix& fix);

std::string report_text(const db::Report& report, TextStyle style);
std::string comparison_text(const compare::Comparison& comparison);
// The finding and its fix, and then the gains.
std::string proposal_text(const compare::Verification& verification);
std::string verification_text(const compare::Verification& verification);
std::string sweep_text(const compare::Sweep& sweep);

}  // namespace perfwrap::render
