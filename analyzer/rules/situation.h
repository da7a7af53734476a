// What a rule sees: the model, and the job as it would be started once the fixes before it are
// applied. A gain comes on top of those fixes, so a line to paste has them too.
#pragma once

#include "analyzer/predict/pace.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

using model::Model;

struct Situation {
  const Model& model;
  const Verdict& so_far;  // of the rules before this one
  Strings command;
  Variables env;
  model::Trace trace{};  // with their changes
  double wall_s = 0;     // that this takes
  // Once the job is placed well. The fixes to its program do not move them.
  model::Paces paces{};

  [[nodiscard]] double gain_of(const model::Change& change) const;
  [[nodiscard]] double saved_s_by(const model::Change& change) const;
  // Makes the range of the first change's gain reach that of the second.
  [[nodiscard]] model::Doubt doubt_between(const model::Change& likely,
                                           const model::Change& best) const;
  [[nodiscard]] static model::Doubt doubt_between(double likely_gain, double best_gain);
  [[nodiscard]] bool is_slight(const model::Picked& picked) const;
  // Whether a finding so far is about the same code.
  [[nodiscard]] bool has_blamed(const Where& where) const;

  // Fixes that run the job again, with another command or with more settings.
  [[nodiscard]] Fix run_instead(const Text& advice, const Strings& new_command) const;
  [[nodiscard]] Fix run_with(const Text& advice, Variables more) const;
  [[nodiscard]] Fix run_on(const Text& advice, const CpuSet& cpus) const;

  // Of the allocation, as far as a quota that stays allows.
  [[nodiscard]] int usable_cpus(NodeId node) const;

  void apply(const Fix& fix);
};

}  // namespace perfwrap::rules
