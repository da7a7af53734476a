// The run as a row of parts. A burst stands for itself, and for the time around it in which the
// ledger looks alike. All other time is known by the ledger's windows alone.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

struct Part : TimeSpan {
  bool is_burst = false;
  TimeSpan stands_for;
  double weight = 1;  // that length over its own

  // The moment of the run that this moment of it stands for.
  [[nodiscard]] int64_t place_of(int64_t time_ns) const;
};

// `is_matched` is from find_matched_windows.
std::vector<Part> find_parts(const Measurements& model, const Roles& roles, const Graph& graph,
                             const std::vector<bool>& is_matched);

}  // namespace perfwrap::model
