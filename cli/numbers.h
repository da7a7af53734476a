// The numbers that options take.
#pragma once

#include "base/text.h"
#include "report/compare/compare.h"

namespace perfwrap::cli {

// Beyond this a figure is a slip of the keyboard, and times would overflow their words.
inline constexpr double kLargestFigure = 1e9;

// Whole, and from 1 to a million. Otherwise it throws an Error that names `option`.
int64_t parse_count(const char* option, std::string_view text);
// Positive and finite, or nothing.
std::optional<double> positive_number(std::string_view text);
// The same, or zero.
std::optional<double> number_from_zero(std::string_view text);
// From "NA,NB". Both throw Error.
compare::Work parse_work(const std::string& text);
// From "FROM,TO", in seconds.
std::pair<double, double> parse_range(const char* option, const std::string& text);
// The pieces between commas, with the empty ones.
Strings comma_list(const std::string& text);

}  // namespace perfwrap::cli
