// The run replayed unchanged, and how far a prediction from it can be trusted.
#pragma once

#include "analyzer/predict/replay.h"
#include "schemas/finding.h"

namespace perfwrap::model {

// The kernel counts idle time in steps of 10 ms, so a shorter run cannot be judged to within 5%.
inline constexpr double kShortestRunS = 0.2;
// A smaller gain is not worth a change to the program.
inline constexpr double kWorthwhileGain = 1.1;

// How much of a predicted saving comes true, if what the change assumes is wrong either way.
struct Doubt {
  double least = 1, most = 1;
};

struct Baseline {
  // It points into the model.
  explicit Baseline(const Model& model);

  Trace trace;  // weighted so that it takes the measured time
  Outcome outcome;
  double replayed_s = 0;     // before that
  double guessed_share = 0;  // of the run, for which no observed edges stand

  // The share by which the replay was longer than the run.
  [[nodiscard]] double miss() const { return replayed_s / trace.model->wall_s() - 1; }
  // Else what happened in the run is not understood.
  [[nodiscard]] bool is_faithful() const;
  // The part of that outcome from the first step to the last. All of it if there are no steps.
  [[nodiscard]] double steady_s(const Outcome& of) const;
  [[nodiscard]] Speedup speedup(double before_s, double after_s, Doubt doubt = {}) const;
};

}  // namespace perfwrap::model
