// The graph of who waits for whom, and the scaling curves that the replay predicts.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"
#include "report/render/role_layout.h"

namespace perfwrap::render {
namespace {

constexpr double kCurvePanelWide = Svg::kWidth / 3, kCurvePanelHigh = 190;

void draw_role_box(Svg& svg, const db::RoleGraph& graph, const RoleLayout& layout,
                   const RoleLayout::Node& node) {
  // fitted() reckons with letters of average width.
  constexpr double kNameShare = 0.8, kHalfLine = 9;
  const std::string label = role_label(graph.roles[node.role]);
  const bool is_limiting = node.role == graph.limiting;
  svg.rect({layout.node_x, node.y}, {layout.node_width, node.height},
           is_limiting ? "crowded" : "role", label + ". " + role_sentences(graph, node.role));
  const Point middle{layout.node_x + layout.node_width / 2, node.y + node.height / 2};
  svg.text({middle.x, middle.y - kHalfLine},
           fitted(printable(label), kNameShare * layout.node_width), Svg::Anchor::Middle,
           is_limiting ? "name dark" : "name");
  svg.text({middle.x, middle.y + kHalfLine}, role_state(graph, node.role), Svg::Anchor::Middle,
           is_limiting ? "dark" : "soft");
}

void draw_wait_arrow(Svg& svg, const RoleLayout& layout, const RoleLayout::Arrow& arrow) {
  constexpr double kHeadLong = 9, kHeadHalf = 4;
  const double outwards = arrow.is_right ? 1 : -1;
  svg.line({{arrow.side_x, arrow.from_y},
            {arrow.track_x, arrow.from_y},
            {arrow.track_x, arrow.to_y},
            {arrow.side_x, arrow.to_y}},
           arrow.wait.longest->inferred ? "arrow inferred" : "arrow");
  const double back_x = arrow.side_x + outwards * kHeadLong;
  svg.line({{back_x, arrow.to_y - kHeadHalf},
            {arrow.side_x + outwards, arrow.to_y},
            {back_x, arrow.to_y + kHeadHalf}},
           "arrow");
  svg.text(
      {arrow.side_x + outwards * layout.label_width / 2, arrow.from_y - RoleLayout::kLabelHigh / 2},
      arrow.label, Svg::Anchor::Middle);
}

void draw_curve_panel(Svg& svg, Point corner, const std::string& title,
                      const db::RoleGraph::Curve& curve) {
  constexpr double kAxisWide = 52, kInset = 16, kPlotWide = kCurvePanelWide - kAxisWide - kInset,
                   kPlotHigh = 130, kCountWide = 34;
  const double left = corner.x + kAxisWide;
  const double bottom = corner.y + 10 + kPlotHigh;
  double most = 1;
  for (const auto& point : curve.points) most = std::max(most, point.speedup);
  const std::vector<double> ticks = ticks_to(most);
  const auto y_of = [&](double speedup) { return bottom - kPlotHigh * speedup / ticks.back(); };
  for (const double tick : ticks) {
    svg.line({{left, y_of(tick)}, {left + kPlotWide, y_of(tick)}}, "grid");
    svg.text({left - 6, y_of(tick)}, amount_text(tick) + "x", Svg::Anchor::End, "soft");
  }
  svg.line({{left, y_of(1)}, {left + kPlotWide, y_of(1)}}, "guide");

  const auto growth_to = [&](int64_t count) {
    return std::log(static_cast<double>(count) / static_cast<double>(curve.points[0].count));
  };
  const double span = std::max(growth_to(curve.points.back().count), 1e-9);
  std::vector<Point> places;
  places.reserve(curve.points.size());
  for (const auto& point : curve.points) {
    places.push_back({left + kInset + (kPlotWide - 2 * kInset) * growth_to(point.count) / span,
                      y_of(point.speedup)});
  }
  svg.line(places, "total");
  const std::optional<size_t> end = curve_end(curve);
  double labelled_x = corner.x;
  for (size_t at = 0; at < places.size(); ++at) {
    const auto& point = curve.points[at];
    svg.dot(places[at], end == at ? "gain" : "total",
            fmt::format("{} with {}", factor_text(point.speedup), point.count));
    if (places[at].x - labelled_x < kCountWide) continue;
    svg.text({places[at].x, bottom + 13}, std::to_string(point.count), Svg::Anchor::Middle);
    labelled_x = places[at].x;
  }
  svg.text({left + kPlotWide / 2, bottom + 32}, fitted(printable(title), kPlotWide),
           Svg::Anchor::Middle, "soft");
}

}  // namespace

Figure roles_figure(const db::RoleGraph& graph) {
  const RoleLayout layout = lay_out_roles(graph, Svg::kWidth);
  Svg svg;
  for (const RoleLayout::Node& node : layout.nodes) draw_role_box(svg, graph, layout, node);
  for (const RoleLayout::Arrow& arrow : layout.arrows) draw_wait_arrow(svg, layout, arrow);
  return {"", svg.finish(layout.height, "Who waits for whom"), kRoleGraphCaption};
}

Figure predicted_scaling_figure(const db::RoleGraph& graph) {
  constexpr size_t kPanelsInRow = 3, kMostPanels = 9;
  const std::vector<const db::RoleGraph::Curve*> curves = shown_curves(graph);
  Svg svg;
  Point corner;
  for (size_t at = 0; at < std::min(curves.size(), kMostPanels); ++at) {
    const size_t row = at / kPanelsInRow;
    corner = {kCurvePanelWide * static_cast<double>(at % kPanelsInRow),
              kCurvePanelHigh * static_cast<double>(row)};
    draw_curve_panel(svg, corner, curve_title(graph, *curves[at]), *curves[at]);
  }
  return {"",
          svg.finish(corner.y + kCurvePanelHigh, "Predicted speed"),
          "The speed with other numbers of CPUs, or of one role's members. The dashed line is this "
          "run's.",
          {{"total", "predicted"}, {"gain", "where it levels off"}}};
}

}  // namespace perfwrap::render
