// Reports for a terminal or a Slurm log: at most 80 columns, apart from lines to paste.
#pragma once

#include "analyzer/compare/compare.h"
#include "analyzer/store/report.h"

namespace perfwrap::render {

struct TextStyle {
  bool unicode = false;
  bool with_details = false;  // adds the workers, MPI and the functions
};

// Whether the user's locale is UTF-8.
bool locale_is_utf8();

std::string report_text(const store::Report& report, TextStyle style);
std::string comparison_text(const compare::Comparison& comparison);

}  // namespace perfwrap::render
