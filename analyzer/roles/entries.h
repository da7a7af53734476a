// The function that each thread or process was started to run.
#pragma once

#include "analyzer/ingest/call_paths.h"

namespace perfwrap::model {

// By thread: that function's first frame, or kNone if no stack shows it.
std::vector<int> find_entries(const Recording& recording, const StackIndex& stacks,
                              const CallPaths& paths);

}  // namespace perfwrap::model
