// The user's own "what if": `perfwrap predict`.
#pragma once

#include "analyzer/predict/pace.h"

namespace perfwrap::model {

struct Question {
  std::vector<std::pair<std::string, double>> faster;  // a function, a role or a phase
  std::vector<std::pair<std::string, int>> members;    // a role; without a name, the largest
  std::optional<int> cpus;                             // on each node
};

struct Prediction {
  double wall_s = 0;
  Speedup speedup;
  Strings changes;  // in words
  Strings caveats;  // where it goes beyond what the run can show
  std::optional<Pace> pace;
};

Strings role_names(const Model& model);
// Of the functions in which time was seen, the roles and the phases.
Strings faster_names(const Trace& trace);

// Its names must be among those.
Prediction predict(const Baseline& baseline, const Question& question);

}  // namespace perfwrap::model
