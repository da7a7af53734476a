// What a rule sees: the model, and the job as it would be started once the fixes before it are
// applied. A gain comes on top of those fixes, so a line to paste has them too.
#pragma once

#include "analyzer/finding.h"
#include "analyzer/model/what_if.h"

namespace perfwrap::rules {

using model::Model;

struct Situation {
  const Model& model;
  Strings command;
  std::map<std::string, std::string> env;
  model::Changes changes;    // of the findings so far
  double transfer_left = 1;  // the share of MPI's transfer time that no faster transport would save

  // Fixes that run the job again, with another command or with more settings.
  [[nodiscard]] Fix run_instead(const std::string& advice, const Strings& new_command) const;
  [[nodiscard]] Fix run_with(const std::string& advice,
                             std::map<std::string, std::string> more) const;
  [[nodiscard]] Fix run_on(const std::string& advice, const CpuSet& cpus) const;

  // Of the allocation, as far as a quota that stays allows.
  [[nodiscard]] int usable_cpus(int node) const;

  void apply(const Fix& fix);
};

}  // namespace perfwrap::rules
