// Runs a trace, and says how long it takes. Every gain that perfwrap names comes from here.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

// One step of the critical path: had it been shorter, so would the run.
struct PathLink {
  const PartTrace* part = nullptr;
  const Lane* lane = nullptr;
  const Step* step = nullptr;
  double seconds = 0;  // of the run
};

struct Outcome {
  double wall_s = 0, cpu_s = 0;
  std::vector<double> windows_s{};  // the parts of wall_s, by where they were in the recording

  [[nodiscard]] double seconds_of(const DeviceLoad& load) const;
};

// `path` is filled in order, unless it is null. It points into the trace.
Outcome replay(const Trace& trace, std::vector<PathLink>* path = nullptr);
Outcome replay_with(Trace trace, const Change& change);

// Without its weight.
double replay_part(const PartTrace& part, std::vector<PathLink>* path = nullptr);

}  // namespace perfwrap::model
