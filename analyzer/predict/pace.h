// What sets the pace: the function, or the role, that would gain most by being faster.
#pragma once

#include "analyzer/predict/baseline.h"
#include "analyzer/predict/shares.h"
#include "analyzer/stacks/hot_spots.h"

namespace perfwrap::model {

struct Pace {
  RoleId role;
  Share share;                  // the time that is at fault
  std::optional<HotSpot> spot;  // nothing if it is not known by name
  double twice_gain = 1;        // if that were twice as fast
  bool then_fills_cpus = false;
  // For most of that time:
  bool awaits_device = false;
  bool awaits_unknown = false;  // something that no thread of the job was seen to bring
};

// The few that could, with the one that does first. None if no role works at all.
using Paces = std::vector<Pace>;
Paces find_paces(const Trace& trace);
// Whether it would gain more if the others' unknown waits were for it. That may cost two replays.
bool may_be_awaited(const Trace& trace, const Pace& pace);

// The function that answers for most of what is picked, if that is known.
std::optional<HotSpot> spot_of(const Model& model, const Picked& picked);
// Whether the job then uses nearly all the CPU time that it can get.
bool fills_cpus(const Trace& trace, const Outcome& outcome);

}  // namespace perfwrap::model
