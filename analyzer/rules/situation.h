// What a rule sees: the model, and the job as it would be started once the fixes before it are
// applied. A gain comes on top of those fixes, so a line to paste has them too.
#pragma once

#include "analyzer/predict/what_if.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

using model::Model;

struct Situation {
  const Model& model;
  const Verdict& so_far;  // of the rules before this one
  Strings command;
  Variables env;
  model::Changes changes;    // of the findings so far
  double transfer_left = 1;  // the share of MPI's transfer time that no faster transport would save

  // Fixes that run the job again, with another command or with more settings.
  [[nodiscard]] Fix run_instead(const Text& advice, const Strings& new_command) const;
  [[nodiscard]] Fix run_with(const Text& advice, Variables more) const;
  [[nodiscard]] Fix run_on(const Text& advice, const CpuSet& cpus) const;

  // Of the allocation, as far as a quota that stays allows.
  [[nodiscard]] int usable_cpus(NodeId node) const;

  void apply(const Fix& fix);
};

}  // namespace perfwrap::rules
