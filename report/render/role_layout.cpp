#include "report/render/role_layout.h"

#include <algorithm>
#include <cmath>

#include "base/figures.h"

namespace perfwrap::render {
namespace {

using RoleArrow = RoleLayout::Arrow;

void choose_arrows(const db::RoleGraph& graph, const std::vector<int>& roles, RoleLayout& layout) {
  constexpr int kMostArrowsFromOne = 3;
  for (const int role : roles) {
    int taken = 0;
    for (const RoleWait& wait : waits_of(graph.roles[role])) {
      const int awaited = wait.longest->waits_for;
      if (!std::ranges::binary_search(roles, awaited) || ++taken > kMostArrowsFromOne) continue;
      layout.arrows.push_back({.waiter = role, .wait = wait, .is_right = awaited >= role});
    }
  }
}

// Where one end of an arrow meets a role.
struct ArrowEnd {
  int other_role = 0;
  double* y = nullptr;
};

// From top to bottom, in the order in which nested arrows do not cross: those to roles above, the
// nearest first, and then those to roles below, the farthest first.
std::vector<ArrowEnd> arrow_ends(RoleLayout& layout, int role, bool is_right) {
  std::vector<ArrowEnd> ends;
  for (RoleArrow& arrow : layout.arrows) {
    if (arrow.is_right != is_right) continue;
    const int awaited = arrow.wait.longest->waits_for;
    if (arrow.waiter == role) ends.push_back({awaited, &arrow.from_y});
    if (awaited == role) ends.push_back({arrow.waiter, &arrow.to_y});
  }
  std::ranges::stable_sort(ends, {}, [&](const ArrowEnd& end) {
    return std::pair(end.other_role > role ? 2 : end.other_role == role ? 1 : 0, -end.other_role);
  });
  return ends;
}

void stack_nodes(const std::vector<int>& roles, RoleLayout& layout) {
  constexpr double kLeastHigh = 46, kBetween = 14, kEndPitch = RoleLayout::kLabelHigh + 4;
  layout.height = kBetween;
  for (const int role : roles) {
    const std::array<std::vector<ArrowEnd>, 2> sides = {arrow_ends(layout, role, false),
                                                        arrow_ends(layout, role, true)};
    const auto most = static_cast<double>(std::max(sides[0].size(), sides[1].size()));
    const RoleLayout::Node node{role, layout.height, std::max(kLeastHigh, kEndPitch * most)};
    for (const std::vector<ArrowEnd>& ends : sides) {
      double y = node.y + (node.height - kEndPitch * (static_cast<double>(ends.size()) - 1)) / 2;
      for (const ArrowEnd& end : ends) {
        *end.y = y;
        y += kEndPitch;
      }
    }
    layout.nodes.push_back(node);
    layout.height += node.height + kBetween;
  }
}

// Each arrow takes the innermost track that is free over its length, the shortest arrow first.
void assign_tracks(RoleLayout& layout, bool is_right) {
  constexpr double kWidestPitch = 18;
  std::vector<std::vector<RoleArrow*>> tracks;
  for (RoleArrow& arrow : layout.arrows) {
    if (arrow.is_right != is_right) continue;
    const auto overlaps = [&](const RoleArrow* other) {
      return std::min(arrow.from_y, arrow.to_y) <= std::max(other->from_y, other->to_y) &&
             std::min(other->from_y, other->to_y) <= std::max(arrow.from_y, arrow.to_y);
    };
    size_t track = 0;
    while (track < tracks.size() && std::ranges::any_of(tracks[track], overlaps)) ++track;
    if (track == tracks.size()) tracks.emplace_back();
    tracks[track].push_back(&arrow);
  }
  const double room = std::max(layout.node_x - layout.label_width, 0.0);
  const double pitch = std::min(kWidestPitch, room / static_cast<double>(tracks.size() + 1));
  double away = layout.label_width;
  for (const std::vector<RoleArrow*>& track : tracks) {
    away += pitch;
    for (RoleArrow* arrow : track) {
      arrow->side_x = layout.node_x + (is_right ? layout.node_width : 0);
      arrow->track_x = arrow->side_x + (is_right ? away : -away);
    }
  }
}

}  // namespace

RoleLayout lay_out_roles(const db::RoleGraph& graph, double width) {
  constexpr double kWidestNode = 340, kRoomyWidth = 520, kWordyLabel = 76, kBriefLabel = 46;
  const bool is_roomy = width >= kRoomyWidth;
  RoleLayout layout;
  layout.label_width = is_roomy ? kWordyLabel : kBriefLabel;
  layout.node_width = std::min(width / 2, kWidestNode);
  layout.node_x = (width - layout.node_width) / 2;
  const std::vector<int> roles = shown_roles(graph);
  choose_arrows(graph, roles, layout);
  for (RoleArrow& arrow : layout.arrows)
    arrow.label = (is_roomy ? "waits " : "") + percent_text(arrow.wait.share, 1);
  stack_nodes(roles, layout);
  std::ranges::stable_sort(layout.arrows, {}, [](const RoleArrow& arrow) {
    return std::abs(arrow.to_y - arrow.from_y);
  });
  assign_tracks(layout, false);
  assign_tracks(layout, true);
  return layout;
}

}  // namespace perfwrap::render
