#pragma once

#include "base/text.h"

namespace perfwrap::cli {

// "; did you mean --format?", if one of the known words is an edit or two from `typed`, or starts
// with it.
std::optional<std::string> suggestion(std::string_view typed, const Strings& known);

// Up to `most` of the known names, the nearest first.
Strings nearest(std::string_view typed, Strings known, size_t most);

// A rule's name as it may have been copied from a report, or typed from memory. Throws Error if
// there is no such rule.
std::string rule_named(const std::string& typed);

}  // namespace perfwrap::cli
