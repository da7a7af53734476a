// The rounds of the job's main loop: from its marks, or else from the calls of the thread that
// leads it. docs/model.md has the method.
#pragma once

#include "analyzer/waits/stalls.h"

namespace perfwrap::model {

struct Steps {
  // At this moment the pace became another, or another loop took over.
  struct Shift {
    int64_t time_ns = 0;
    double before_per_s = 0, after_per_s = 0;
  };

  bool are_marked = false;
  ThreadId thread;       // whose they are, if that is known
  std::string function;  // the MPI call that they were counted by, if any
  StepCurve curve;
  TimeSpan steady;  // from the start of the first to the end of the last, of all who mark steps
  std::optional<Shift> shift;
  std::vector<StepPhase> phases;

  [[nodiscard]] double count() const { return curve.steps() + 1; }
  [[nodiscard]] double per_s() const { return curve.per_s(curve.span()).value_or(0); }
};

// Nothing if the job shows none. `flow` has the roles in the order in which work passes through.
std::optional<Steps> find_steps(const Measurements& model, const Roles& roles,
                                const ById<ThreadId, std::vector<Sample>>& samples,
                                const std::vector<int>& flow);

}  // namespace perfwrap::model
