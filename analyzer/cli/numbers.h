// The numbers that options take.
#pragma once

#include "common/text.h"

namespace perfwrap::cli {

// Whole, and from 1 to a million. Otherwise it throws an Error that names `option`.
int64_t parse_count(const char* option, std::string_view text);
// Positive and finite, or nothing.
std::optional<double> positive_number(std::string_view text);
// The pieces between commas, with the empty ones.
Strings comma_list(const std::string& text);

}  // namespace perfwrap::cli
