#pragma once

#include <string>

namespace perfwrap::render {

// Wrapped to 80 columns, and safe for a terminal. `lead` starts the first line, and as many blanks
// start the others.
std::string paragraph(const std::string& lead, const std::string& text);

}  // namespace perfwrap::render
