#pragma once

#include "base/text.h"

namespace perfwrap {

// Undoes shell_command(), for a line that a finding quotes. Nothing is expanded.
Strings words_of_line(std::string_view line);

}  // namespace perfwrap
