// What a job does again and again while its steps stand still: learning, evaluating, saving.
#pragma once

#include "analyzer/waits/roles.h"
#include "analyzer/waits/step_curve.h"

namespace perfwrap::model {

struct StepPhase {
  FrameId function;      // as in StackIndex::function_of
  FrameId frame;         // the line of it that has most of the time
  bool is_stall = true;  // else it is the one that takes the steps
  int count = 0;
  double seconds = 0;
};

// The longest stall comes first, and the steps' own phase last. None if no stall recurs.
std::vector<StepPhase> find_step_phases(const Measurements& model, const Roles& roles,
                                        const ById<ThreadId, std::vector<Sample>>& samples,
                                        const StepCurve& curve, ThreadId lead);

// The outermost call in the stack of a library's function that is such a stall, or kNone.
PathId library_stall_in(const Measurements& model, const std::vector<StepPhase>& phases,
                        StackId stack);

}  // namespace perfwrap::model
