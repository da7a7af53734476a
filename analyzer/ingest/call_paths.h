// The recording's stacks as users read them: by function and line, with inlined calls, and without
// the frames that start a thread or that a forked child has of its parent.
#pragma once

#include "analyzer/ingest/stack_facts.h"
#include "schemas/call_markers.h"

namespace perfwrap::model {

struct CallPath {
  PathId caller;  // comes before it
  FrameId frame;  // kNone for a marker
  CallMarker marker = CallMarker::None;
  bool is_own = false;  // the user's own code, or the program's, and no library's
  // The rest holds for the path with all its callers.
  bool in_mpi = false, in_kernel = false, is_cut = false, has_own = false, awaits_device = false;
  Activity activity = Activity::Computing;
  // The user's function that called OpenMP's runtime, and the body of a region that it ran.
  PathId openmp_caller, region;
  bool in_openmp = false;
  PathId python;  // the innermost Python frame
  // Whose time this is: the innermost of the user's named functions, or else of Python's, or else
  // the innermost of all. `entry` is the library's function that it called.
  PathId owner, entry;
  // The owner or, if that is a helper (helpers.h), the innermost of its callers that is none.
  PathId culprit;
  bool is_helper = false;
};

struct CallPaths {
  ById<PathId, CallPath> list;
  ById<StackId, PathId> of_stack;
  // Release 1.0 recorded only the innermost native frame. Each is a cut path.
  std::map<int, PathId> of_frame;

  // Above any markers at its end. kNone if it has none.
  [[nodiscard]] FrameId innermost_frame(PathId id) const {
    while (list[id].frame == kNone && list[id].marker != CallMarker::Cut &&
           list[id].caller != kNone)
      id = list[id].caller;
    return list[id].frame;
  }
};

CallPaths find_call_paths(const Recording& recording, const StackIndex& stacks);

}  // namespace perfwrap::model
