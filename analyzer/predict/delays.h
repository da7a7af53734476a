// What the average worker lost inside the program in each window, before any pricing.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

// Seconds, by window and by the cause as report.db names it.
using Delays = std::map<std::pair<int, std::string_view>, double>;

Delays find_delays(const Trace& trace);

}  // namespace perfwrap::model
