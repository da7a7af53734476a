// The Trace Event format, a JSON that Perfetto and chrome://tracing open.
#pragma once

#include "report/export/trace.h"

namespace perfwrap::render {

struct TimeRange {
  int64_t from_ns = INT64_MIN, to_ns = INT64_MAX;
};

// Hands the text to `write` piece by piece, and returns the number of events. What reaches out of
// the range is cut at its ends.
int64_t write_perfetto(const db::Trace& trace, TimeRange range,
                       const std::function<void(std::string_view)>& write);

}  // namespace perfwrap::render
