// Reports for a terminal or a Slurm log: at most 80 columns, apart from lines to paste.
#pragma once

#include "analyzer/compare/compare.h"
#include "analyzer/compare/sweep.h"
#include "analyzer/compare/verify.h"

namespace perfwrap::render {

struct TextStyle {
  bool unicode = false;
  bool with_details = false;  // adds the workers, MPI and the functions
};

// Whether the user's locale is UTF-8.
bool locale_is_utf8();

std::string report_text(const store::Report& report, TextStyle style);
std::string comparison_text(const compare::Comparison& comparison);
// The finding and its fix, and then the gains.
std::string proposal_text(const compare::Verification& verification);
std::string verification_text(const compare::Verification& verification);
std::string sweep_text(const compare::Sweep& sweep, TextStyle style);

}  // namespace perfwrap::render
