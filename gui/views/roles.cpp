// The graph of who waits for whom, and under it what the replay predicts.
#include <fmt/core.h>

#include "gui/views/views.h"
#include "report/render/role_layout.h"

namespace perfwrap::gui {
namespace {

using render::RoleLayout;

// From a layout's pixels to the window's.
struct GraphFrame {
  Box area;
  float scale = 1;

  [[nodiscard]] ImVec2 at(double x, double y) const {
    return {std::round(area.x + scale * static_cast<float>(x)),
            std::round(area.y + scale * static_cast<float>(y))};
  }
  [[nodiscard]] Box box(double x, double y, double width, double height) const {
    const ImVec2 from = at(x, y);
    const ImVec2 to = at(x + width, y + height);
    return {from.x, from.y, to.x - from.x, to.y - from.y};
  }
};

void role_tooltip(const Ui& ui, const db::RoleGraph& graph, int role) {
  const db::RoleGraph::Role& own = graph.roles[role];
  Strings lines = {printable(render::role_label(own))};
  if (!own.place.file.empty() && own.place.line > 0)
    lines.push_back(fmt::format("{}:{}", printable(own.place.file), own.place.line));
  for (const render::RoleWait& each : render::waits_of(own))
    lines.push_back(printable(render::wait_sentence(graph, role, each)));
  lines.emplace_back("Click to select its threads.");
  ui.tooltip(lines);
}

void draw_role(const PaneView& view, int role, Box box) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const db::RoleGraph& graph = view.run().report.graph;
  const db::RoleGraph::Role& own = graph.roles[role];
  const bool is_limiting = role == graph.limiting;
  const bool is_selected =
      !own.threads.empty() && std::ranges::includes(view.pane().selected(), own.threads);
  fill(box, is_limiting ? colours.warning_paper : colours.well, ui.px(6));
  outline(box, is_selected ? colours.accent : colours.rule, ui.px(is_selected ? 2 : 1), ui.px(6));
  const float line = ui.px(18);
  const Box name{box.x + ui.px(6), box.middle_y() - line, box.width - ui.px(12), line};
  ui.text(name, printable(render::role_label(own)), is_limiting ? colours.warning : colours.ink,
          Font::Bold, Align::Centre);
  ui.text(name.moved(0, line), render::role_state(graph, role),
          is_limiting ? colours.warning : colours.soft, Font::Small, Align::Centre);
  if (!is_hovered(box)) return;
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  role_tooltip(ui, graph, role);
  if (is_clicked(box)) view.select(own.threads);
}

// It must be level or upright.
void draw_stroke(const Ui& ui, ImVec2 from, ImVec2 to, bool is_dashed) {
  const float length = std::abs(to.x - from.x) + std::abs(to.y - from.y);
  const bool is_level = from.y == to.y;
  const ImVec2 start{std::min(from.x, to.x), std::min(from.y, to.y)};
  const float dash = is_dashed ? ui.px(4) : length;
  const int dashes = length > 0 ? static_cast<int>(std::ceil(length / (2 * dash))) : 0;
  const float half = ui.px(2) / 2;
  for (int at = 0; at < dashes; ++at) {
    const float done = 2 * dash * static_cast<float>(at);
    const float part = std::min(dash, length - done);
    const Box piece =
        is_level ? Box{start.x + done, start.y, part, 0} : Box{start.x, start.y + done, 0, part};
    fill(piece.inset(-half, -half), ui.colours().soft);
  }
}

void draw_role_arrow(const Ui& ui, const GraphFrame& frame, const RoleLayout& layout,
                     const RoleLayout::Arrow& arrow) {
  const std::array<ImVec2, 4> corners = {
      frame.at(arrow.side_x, arrow.from_y), frame.at(arrow.track_x, arrow.from_y),
      frame.at(arrow.track_x, arrow.to_y), frame.at(arrow.side_x, arrow.to_y)};
  for (size_t at = 1; at < corners.size(); ++at)
    draw_stroke(ui, corners[at - 1], corners[at], arrow.wait.longest->inferred);
  const ImVec2 tip = corners.back();
  const float back_x = tip.x + ui.px(arrow.is_right ? 10 : -10);
  // Dear ImGui smooths the edges of a triangle only if its corners go clockwise.
  const float half = ui.px(arrow.is_right ? 5 : -5);
  ImGui::GetWindowDrawList()->AddTriangleFilled(tip, {back_x, tip.y - half}, {back_x, tip.y + half},
                                                ui.colours().soft);
  const Box label =
      frame.box(arrow.side_x - (arrow.is_right ? 0 : layout.label_width),
                arrow.from_y - RoleLayout::kLabelHigh, layout.label_width, RoleLayout::kLabelHigh);
  ui.text(label, arrow.label, ui.colours().ink, Font::Small, Align::Centre);
}

void draw_role_graph(const PaneView& view) {
  const Ui& ui = view.ui;
  const db::RoleGraph& graph = view.run().report.graph;
  const float scale = ui.px(100) / 100;
  const RoleLayout layout = render::lay_out_roles(graph, ImGui::GetContentRegionAvail().x / scale);
  const GraphFrame frame{ui.next_row(static_cast<float>(layout.height)), scale};
  for (const RoleLayout::Arrow& arrow : layout.arrows) draw_role_arrow(ui, frame, layout, arrow);
  for (const RoleLayout::Node& node : layout.nodes)
    draw_role(view, node.role, frame.box(layout.node_x, node.y, layout.node_width, node.height));
  if (const size_t more = graph.roles.size() - layout.nodes.size(); more > 0)
    ui.paragraph(fmt::format("and {} more", more), ui.colours().soft);
  ui.paragraph(render::kRoleGraphCaption, ui.colours().soft, Font::Small);
  ImGui::Spacing();
}

}  // namespace

void draw_roles(const PaneView& view, Box box) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const db::Report& report = view.run().report;
  if (report.graph.roles.empty()) return ui.placeholder(box, "No roles were found in this run.");
  const Scroller scroller("roles", box, 0, ui.px(14));
  draw_role_graph(view);
  ui.paragraph(printable(report.graph.pace_summary.plain()), colours.ink, Font::Bold);
  const auto curves = render::shown_curves(report.graph);
  if (!curves.empty()) {
    ImGui::Spacing();
    ui.paragraph(render::kCurvesTitle, colours.soft, Font::Small);
  }
  for (const db::RoleGraph::Curve* curve : curves)
    ui.paragraph(printable(render::curve_sentences(report.graph, *curve)), colours.ink);
  ui.paragraph(render::replay_sentences(report), colours.soft);
}

}  // namespace perfwrap::gui
