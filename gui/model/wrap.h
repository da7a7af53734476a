// Breaks text into lines. Dear ImGui would also break inside "4.7 s" and "libmpi.so".
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace perfwrap::gui {

// At line ends and blanks, but not between a figure and its unit. A word that is wider than a line
// is broken where the line is full.
std::vector<std::string_view> wrap(std::string_view text, float width,
                                   const std::function<float(std::string_view)>& width_of);

}  // namespace perfwrap::gui
