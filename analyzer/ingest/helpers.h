// Which of the user's functions only serve others. Their time is their caller's, since it is the
// caller that makes the difference: a helper that several functions share, or one in another file
// that is its caller's one call or only sleeps.
#pragma once

#include "analyzer/ingest/call_paths.h"

namespace perfwrap::model {

// Sets `is_helper` and `culprit` in each path.
void mark_helpers(const Recording& recording, const StackIndex& stacks, CallPaths& paths);

}  // namespace perfwrap::model
