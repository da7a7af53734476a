// Which members of a team the others waited for, and what their ledgers say about why.
#pragma once

#include "analyzer/stacks/hot_spots.h"
#include "analyzer/waits/model.h"
#include "base/typed_text.h"

namespace perfwrap::model {

struct Lateness {
  const TeamMember* member = nullptr;
  bool always = false;  // it hardly ever waited itself
  // "work", "shared-cpu", "outside-load", "quota", "storage", "sleep" or "unknown"
  std::string cause;
  Text reason;                  // "it shared a core with rank 7"
  std::optional<HotSpot> spot;  // in which it spent more time than the others
};

// The few that caused most waiting, the worst first. A rank that only passed on the delay of
// another is not among them.
std::vector<Lateness> find_late_members(const Model& model, const Team& team);

}  // namespace perfwrap::model
