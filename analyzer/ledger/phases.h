// The ledger by phase. A phase can be far shorter than the time between two samples, so its shares
// come from the rounds that happened to fall inside it, and its length from the marks.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

struct Phase {
  int name = kNone;
  int64_t count = 0;
  double time_s = 0;  // the mean of those who marked it
  int64_t rounds = 0;
  // Of the workers' active threads, and of the whole job. Nothing with too few rounds.
  std::optional<Account> ledger;
  std::optional<double> busy_cpus;
};

// The longest first.
std::vector<Phase> measure_phases(const Measurements& model);

}  // namespace perfwrap::model
