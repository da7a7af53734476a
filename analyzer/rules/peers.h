// What imbalance and taking-turns share: the members of one role wait for each other.
#pragma once

#include "analyzer/predict/shares.h"
#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

struct PeerWaits {
  RoleId role;
  Weights waited_s, caused_s;  // by thread; ending early is waiting too
  // The work that was done while peers had none, each step by the share of them that had none.
  model::Share late;
  // In which a piece of work that kept peers waiting spent more than one that was done early.
  std::optional<model::HotSpot> excess;
  bool take_turns = false;  // hardly ever do two of them work at once
};

// Of the role whose members wait most for each other, if that is worth a look.
std::optional<PeerWaits> find_peer_waits(const Situation& situation);

}  // namespace perfwrap::rules
