#pragma once

#include <vector>

namespace perfwrap::render {

// Round values from 0 up to the first that is at least `most`: three to six of them.
std::vector<double> ticks_to(double most);
// The same in seconds, round in minutes or hours too.
std::vector<double> time_ticks_to(double most_s);

}  // namespace perfwrap::render
