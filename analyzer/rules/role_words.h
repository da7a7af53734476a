// How findings speak of roles, and of the code at fault.
#pragma once

#include "analyzer/predict/pace.h"
#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

// "the 4 `act` workers", "`learn`", "the client", "rank 0"
Text role_text(const Model& model, RoleId role);
// "The 4 workers wait", "`learn` waits"
Text role_does(const Model& model, RoleId role, std::string_view verb);
// The function if it is known, or else the role.
Text fault_text(const Model& model, RoleId role, const std::optional<model::HotSpot>& spot);
Where where_of(const Model& model, RoleId role, const std::optional<model::HotSpot>& spot);

// The one that has most of these seconds, or kNone.
RoleId main_role(const Model& model, const Weights& threads);
// Of the time of that role's members, with their helpers: "40% of the run".
Text share_of_time(const Model& model, RoleId role, const Weights& threads);

// Where one role waits for another, on the largest such edge. The library's call is left out.
std::optional<model::HotSpot> waiting_spot(
    const Model& model, const std::function<bool(const model::RoleEdge&)>& picks);
// The user's function in which another role waits for this one.
std::optional<model::HotSpot> spot_that_awaits(const Model& model, RoleId role);
// Where the role's members spin in a loop of the job's own, if they do.
std::optional<model::HotSpot> spin_spot(const Model& model, RoleId role);
// Says so in the evidence.
void add_spinning(const Model& model, RoleId role, Finding& finding);

// "`step` (env.py:9) sets the pace"
Text pace_text(const Model& model, const model::Pace& pace, const char* what = "the pace");
// "Twice as fast gives 1.9x, and then the CPUs are full."
Text twice_text(const model::Trace& trace, const model::Pace& pace);

}  // namespace perfwrap::rules
