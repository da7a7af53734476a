// The pace in words, and as a line of bars. Each is empty if there is nothing to say.
#pragma once

#include <span>

#include "report/db/report.h"

namespace perfwrap::render {

// "98.5", "0.25", "15000": with the figures that a change of a few percent would show in.
std::string rate_text(double per_s);
// In at most so many columns. A full bar is the highest of them.
std::string bar_line(std::span<const double> rates, size_t columns);

// How many steps a second, whose they are, and what comes between them.
std::string pace_sentences(const db::Report& report);
std::string rebinding_sentences(const db::Inside& inside);
// Both, with the bars. `says_none` is whether to tell that the job has no steps.
std::string pace_text(const db::Report& report, bool says_none);

inline constexpr const char* kNoSteps =
    "no steps were found: no thread was seen to repeat a round of messages or waits. Marks "
    "in the program would tell them.";

}  // namespace perfwrap::render
