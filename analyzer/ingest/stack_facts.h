// What a Python stack says about the thread that had it.
#pragma once

#include "analyzer/ingest/recording.h"
#include "schemas/activity.h"

namespace perfwrap::model {

struct StackFacts {
  // A forked child has its parent's frames below its own. Only its own count, here and below.
  int depth = 0;
  FrameId entry;       // the frame of the function that the thread or process was started to run
  FrameId user_frame;  // the innermost that is not a library's
  bool importing = false;  // or compiling just in time, which is part of starting too
  bool compiling = false;
  bool in_plumbing = false;
  bool reads_channel = false;  // a pipe or a socket
};

struct StackIndex {
  ById<StackId, StackFacts> facts;
  ById<FrameId, FrameId> function_of;   // the first frame of the same function
  ById<FrameId, Activity> activity_of;  // by that function's name alone

  [[nodiscard]] const StackFacts& of(const StateSample& sample) const {
    static constexpr StackFacts kUnknown;
    return sample.stack != kNone ? facts[sample.stack] : kUnknown;
  }
};

StackIndex describe_stacks(const Recording& recording);

}  // namespace perfwrap::model
