// What the terminal, the pages and the viewer say of the roles and the replay. No sentence is
// wrapped or escaped.
#pragma once

#include "report/db/report.h"

namespace perfwrap::render {

// A lone role has no graph to show.
inline bool has_roles_to_show(const db::RoleGraph& graph) {
  return graph.roles.size() > 1;
}
// In flow order: all of them or, of very many, the first ones and the one that sets the pace.
std::vector<int> shown_roles(const db::RoleGraph& graph);

// All of one role's waiting for one other.
struct RoleWait {
  const db::RoleGraph::Edge* longest = nullptr;
  double share = 0;  // of the waiter's time
  int edges = 0;
};
// Those that take a noticeable share, the largest first. They point into the role.
std::vector<RoleWait> waits_of(const db::RoleGraph::Role& role);

// "4 x act", or "learn" for a role of one member.
std::string role_label(const db::RoleGraph::Role& role);
// "sets the pace, busy 99%"
std::string role_state(const db::RoleGraph& graph, int role);
// "Waits 82% of its time for act, through a pipe in learn (train.py:41)."
std::string wait_sentence(const db::RoleGraph& graph, int role, const RoleWait& wait);
// Whether it sets the pace or is in the background, and whom it mostly waits for. May be empty.
std::string role_sentences(const db::RoleGraph& graph, int role);
// "through a pipe", for the column `through`. Empty if that is unknown.
std::string through_text(std::string_view through);

// A curve leaves out masks, quotas and other programs, so it need not pass through 1x.
inline constexpr const char* kCurvesTitle =
    "Predicted speed with free use of the CPUs, where this run's is 1x";
// Those with at least two points. They point into the graph.
std::vector<const db::RoleGraph::Curve*> shown_curves(const db::RoleGraph& graph);
// The index of the first point beyond which the curve gains under 5%. Nothing if it gains to its
// last point.
std::optional<size_t> curve_end(const db::RoleGraph::Curve& curve);
// "CPUs on each node", "Members of act", "Number of ranks"
std::string curve_title(const db::RoleGraph& graph, const db::RoleGraph::Curve& curve);
// The title, a few points, and where it ends.
std::string curve_sentences(const db::RoleGraph& graph, const db::RoleGraph::Curve& curve);

// By what share of the measured time the unchanged replay is longer. Nothing without a replay.
std::optional<double> replay_miss(const db::Report& report);
// How close the unchanged replay came. Empty without a replay.
std::string replay_sentences(const db::Report& report);

}  // namespace perfwrap::render
