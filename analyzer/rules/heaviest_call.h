// The MPI call that has most of the time which is not known to be a wait for a late peer.
#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

struct HeaviestCall {
  const CallSite* site = nullptr;
  double seconds = 0, calls = 0;  // of all ranks
  bool may_wait = false;          // for a peer, which the recording cannot tell

  // Few and small messages cannot take that long, and neither can a free lock.
  [[nodiscard]] bool is_slow() const { return seconds > model::kShortestTaskS * calls; }
  // The user's function that makes it.
  [[nodiscard]] std::optional<model::HotSpot> caller(const Model& model, RoleId role) const;
};

// Nothing without MPI calls.
std::optional<HeaviestCall> find_heaviest_call(const Model& model);

}  // namespace perfwrap::rules
