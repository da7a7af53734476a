// What a thread does in a call path. The outermost library call that is known for something
// decides, until the user's own code is called again. Then come the agent's markers.
#pragma once

#include <set>

#include "analyzer/ingest/call_paths.h"

namespace perfwrap::model {

// The frame may be kNone.
bool is_in_c_library(const Recording& recording, FrameId frame);

// Its callers are in `paths`. A frame of Python comes with the activity that its stack's facts
// give.
Activity activity_of(const Recording& recording, const StackIndex& stacks, const CallPaths& paths,
                     const CallPath& path);

// Fortran's write statements jump to code without a name, which is known by the printf that it
// calls at times.
void mark_unnamed_writes(const Recording& recording, CallPaths& paths);
// CPU time in a call that only tries is spinning or locking, and so is that of the user's line
// which makes it. `lines` are known to spin so.
void mark_tries(const Recording& recording, const std::set<int>& lines, CallPaths& paths);

}  // namespace perfwrap::model
