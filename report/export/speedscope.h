// speedscope's JSON, which other viewers of call stacks read too.
#pragma once

#include "report/export/perfetto.h"

namespace perfwrap::render {

// Two profiles for each thread, by CPU time and by wall time, the workers' first. Hands the text to
// `write` piece by piece. Throws Error, before it writes, if there are no stacks in the range.
void write_speedscope(const db::Database& database, TimeRange range,
                      const std::function<void(std::string_view)>& write);

}  // namespace perfwrap::render
