// What is said of the roles, and where their graph goes.
#include <gtest/gtest.h>

#include <random>

#include "report/render/role_layout.h"
#include "report/render/wording.h"
#include "tests/unit/made_report.h"

namespace perfwrap::render {
namespace {

using db::RoleGraph;

// Each role has one member, which lives for 100 s.
RoleGraph graph_of_roles(int count) {
  RoleGraph graph;
  for (int role = 0; role < count; ++role)
    graph.roles.push_back({.name = "r" + std::to_string(role), .members = 1, .alive_s = 100});
  return graph;
}

RoleGraph::Edge& add_role_edge(RoleGraph& graph, int waiter, int awaited, double waited_s,
                               const std::string& through = "pipe") {
  return graph.roles[waiter].edges.emplace_back(
      RoleGraph::Edge{.waits_for = awaited, .through = through, .waited_s = waited_s});
}

RoleGraph::Curve curve_through(const std::vector<double>& speedups) {
  RoleGraph::Curve curve;
  for (const double speedup : speedups)
    curve.points.push_back({std::ssize(curve.points) + 1, speedup});
  return curve;
}

// Of a line, from its top left to its bottom right.
struct Extent {
  double left, top, right, bottom;

  [[nodiscard]] bool meets(const Extent& other) const {
    return left <= other.right && other.left <= right && top <= other.bottom && other.top <= bottom;
  }
};

Extent track_extent(const RoleLayout::Arrow& arrow) {
  return {arrow.track_x, std::min(arrow.from_y, arrow.to_y), arrow.track_x,
          std::max(arrow.from_y, arrow.to_y)};
}

void expect_end_on_its_role(const RoleLayout& layout, int role, double y) {
  const auto node = std::ranges::find(layout.nodes, role, &RoleLayout::Node::role);
  ASSERT_NE(node, layout.nodes.end());
  EXPECT_GT(y, node->y);
  EXPECT_LT(y, node->y + node->height);
}

void expect_arrows_apart(const RoleLayout::Arrow& one, const RoleLayout::Arrow& other) {
  if (one.is_right != other.is_right) return;
  EXPECT_FALSE(track_extent(one).meets(track_extent(other)));
  for (const double y : {one.from_y, one.to_y}) {
    for (const double other_y : {other.from_y, other.to_y})
      EXPECT_GT(std::abs(y - other_y), RoleLayout::kLabelHigh);
  }
}

TEST(RoleLayout, WaitsForLaterRolesGoRightAndForEarlierOnesLeft) {
  RoleGraph graph = graph_of_roles(3);
  add_role_edge(graph, 0, 1, 80);
  add_role_edge(graph, 2, 1, 70);
  add_role_edge(graph, 2, kNone, 20);
  add_role_edge(graph, 1, 0, 4);
  const RoleLayout layout = lay_out_roles(graph, 900);
  ASSERT_EQ(layout.arrows.size(), 2) << "none for a slight wait, or one for nobody";
  for (const RoleLayout::Arrow& arrow : layout.arrows) {
    EXPECT_EQ(arrow.is_right, arrow.waiter == 0);
    EXPECT_EQ(arrow.side_x, layout.node_x + (arrow.is_right ? layout.node_width : 0));
    EXPECT_EQ(arrow.track_x > arrow.side_x, arrow.is_right);
    EXPECT_EQ(arrow.label, arrow.waiter == 0 ? "waits 80%" : "waits 70%");
  }
}

TEST(RoleLayout, NothingOverlapsOrLeavesThePictureInAnyGraph) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const int count = 1 + trial % 20;
    RoleGraph graph = graph_of_roles(count);
    for (int edge = 0; edge < 3 * count; ++edge)
      add_role_edge(graph, random() % count, random() % count, 10);
    const double width = trial % 3 == 0 ? 220 : 900;
    const RoleLayout layout = lay_out_roles(graph, width);
    double bottom = 0;
    for (const RoleLayout::Node& node : layout.nodes) {
      EXPECT_GT(node.y, bottom);
      bottom = node.y + node.height;
    }
    EXPECT_LT(bottom, layout.height);
    for (size_t at = 0; at < layout.arrows.size(); ++at) {
      const RoleLayout::Arrow& arrow = layout.arrows[at];
      expect_end_on_its_role(layout, arrow.waiter, arrow.from_y);
      expect_end_on_its_role(layout, arrow.wait.longest->waits_for, arrow.to_y);
      EXPECT_TRUE(arrow.track_x > 0 && arrow.track_x < width) << arrow.track_x;
      for (size_t other = 0; other < at; ++other) expect_arrows_apart(arrow, layout.arrows[other]);
    }
  }
}

TEST(RoleLayout, OfVeryManyRolesTheOneThatSetsThePaceIsShown) {
  RoleGraph graph = graph_of_roles(40);
  graph.limiting = 30;
  add_role_edge(graph, 0, 20, 50);
  add_role_edge(graph, 0, 30, 40);
  const RoleLayout layout = lay_out_roles(graph, 900);
  ASSERT_EQ(layout.nodes.size(), 16);
  EXPECT_EQ(layout.nodes.back().role, 30);
  ASSERT_EQ(layout.arrows.size(), 1);
  EXPECT_EQ(layout.arrows[0].wait.longest->waits_for, 30);
}

TEST(RoleWording, TheWaitsForOneRoleAddUpToAtMostAllOfItsTime) {
  RoleGraph graph = graph_of_roles(3);
  add_role_edge(graph, 0, 2, 40);
  add_role_edge(graph, 0, 1, 30, "lock").place = {.function = "put", .file = "a.py", .line = 7};
  add_role_edge(graph, 0, 1, 25);
  EXPECT_EQ(role_sentences(graph, 0),
            "Waits 55% of its time for r1, mostly at a lock in put (a.py:7).");
  add_role_edge(graph, 1, 1, 103, "barrier").inferred = true;
  EXPECT_EQ(role_sentences(graph, 1),
            "Waits 100% of its time for its other members (inferred), at a barrier.");
  EXPECT_EQ(role_sentences(graph, 2), "");
}

TEST(RoleWording, ACurveEndsWhereAllThatFollowsGainsLittle) {
  EXPECT_EQ(curve_end(curve_through({1, 1.9, 1.95, 1.96})), 1);
  EXPECT_EQ(curve_end(curve_through({1, 1.5, 1.2})), 1);
  EXPECT_EQ(curve_end(curve_through({1, 1, 1})), 0);
  EXPECT_EQ(curve_end(curve_through({1, 1.04, 1.08, 1.12, 1.12})), 2) << "small steps add up";
  EXPECT_EQ(curve_end(curve_through({1, 1, 2})), std::nullopt) << "a level part is no end";
}

TEST(RoleWording, TheReplayIsSaidToBeLongerOrShorterThanTheRun) {
  db::Report report = test::made_report(2, 10, 20);
  EXPECT_EQ(replay_sentences(report), "");
  report.graph.timed_share = 1;
  for (const auto& [replayed_s, words] : {std::pair(10.3, "3% more than measured."),
                                          {9.8, "2% less than measured."},
                                          {9.99, "as measured."}}) {
    report.graph.replayed_s = replayed_s;
    EXPECT_TRUE(replay_sentences(report).ends_with(words)) << replay_sentences(report);
    EXPECT_NEAR(replay_miss(report).value(), replayed_s / 10 - 1, 1e-12);
  }
}

TEST(RoleWording, WhatSetsThePaceIsSaidWheneverNothingWasFound) {
  db::Report report = test::made_report(2, 10, 20);
  report.verdict.judged = 1;
  report.graph.pace_summary = "learn sets the pace.";
  EXPECT_EQ(opening_text(report), "Found nothing worth fixing. learn sets the pace.");
  report.verdict.notes.push_back({.rule = "binding", .summary = "A risk."});
  EXPECT_TRUE(opening_text(report).ends_with("see below. learn sets the pace."));
  report.run.exit_status = 1;
  EXPECT_TRUE(opening_text(report).ends_with("before it. learn sets the pace."));
  test::add_finding(report, "imbalance", 2);
  EXPECT_EQ(opening_text(report), "");
}

}  // namespace
}  // namespace perfwrap::render
