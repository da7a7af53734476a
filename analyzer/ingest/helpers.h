// Which of the user's functions only serve others. Their time is their caller's, since it is the
// caller that makes the difference: a helper that several functions share, or one in another file
// that only sleeps or is its caller's one call. That caller does nothing else, or at least half as
// much again by itself, so that its own time is no mere glue.
#pragma once

#include "analyzer/ingest/call_paths.h"

namespace perfwrap::model {

// Sets `is_helper` and `culprit` in each path.
void mark_helpers(const Recording& recording, const StackIndex& stacks, CallPaths& paths);

}  // namespace perfwrap::model
