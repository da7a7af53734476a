#include "gui/views/time_axis.h"

namespace perfwrap::gui {
namespace {

constexpr double kZoomPerNotch = 1.3, kPanPerNotch = 0.08;
constexpr int kDragButtons = ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight;

void draw_overview(const View& view, Box row, const TimeAxis& axis) {
  Ui& ui = view.ui;
  Session& session = view.session;
  const Box strip = along(axis, row);
  ui.text(row.between(row.x, strip.x - ui.px(8)),
          session.panes.size() == 1 ? "whole run"
          : session.active == 0     ? "all of A"
                                    : "all of B",
          ui.colours().soft, Font::Small, Align::Right);
  const TimeAxis whole = TimeView(session.view.limit_ns()).axis(axis.left, axis.width);
  LaneColumns columns;
  session.pane().fill(columns, Lane{}, whole);
  Picture& picture = ui.picture(strip, ui.colours().paper);
  picture.paint_lane(0, picture.height(), columns, ui.colours());
  if (!session.view.is_whole()) {
    const Range shown = session.view.range();
    const float least = ui.px(4);
    const float from_x = std::min(std::floor(whole.x_of(shown.from_ns)), strip.right() - least);
    const float to_x = std::max(std::ceil(whole.x_of(shown.to_ns)), from_x + least);
    fill(strip.between(strip.x, from_x), faded(ui.colours().paper, 0.6F));
    fill(strip.between(to_x, strip.right()), faded(ui.colours().paper, 0.6F));
    outline(strip.between(from_x, to_x).inset(0, -ui.px(2)), ui.colours().ink, ui.px(1.5F));
  }
  if (drag_area("overview", strip, kDragButtons) && ImGui::IsItemActive())
    session.view.centre_on(whole.time_at(ImGui::GetMousePos().x));
}

void draw_ticks(const View& view, Box row, const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const Box strip = along(axis, row);
  if (const auto& range = view.session.range) {
    fill(strip.between(std::max(axis.x_of(range->from_ns), strip.x),
                       std::min(axis.x_of(range->to_ns), strip.right())),
         colours.chosen);
  }
  const Ticks ticks = ticks_of(axis, ui.px(axis.to_ns < 3600e9 ? 84 : 100));
  ui.text(row.between(row.x, strip.x - ui.px(8)), ticks.origin, colours.ink, Font::Small,
          Align::Right);
  for (const Ticks::Tick& tick : ticks.list) {
    const float x = std::min(std::floor(axis.x_of(tick.time_ns)), strip.right() - 1);
    fill({x, row.bottom() - ui.px(14), 1, ui.px(14)}, colours.rule);
    const Box label = row.between(x + ui.px(4), strip.right() + ui.px(24));
    if (ui.width_of(tick.label, Font::Small) <= label.width)
      ui.text(label, tick.label, colours.soft, Font::Small);
  }
  ImGui::PushID("axis");
  handle_time_gestures(view, strip, axis, true);
  ImGui::PopID();
  if (is_hovered(strip)) {
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
    ui.tooltip({instant_text(axis.pixel_at(ImGui::GetMousePos().x).from_ns, axis.ns_per_pixel()),
                "Drag to select a range."});
  }
  if (is_clicked(strip)) view.session.range.reset();
}

}  // namespace

void draw_time_axis(const View& view, Box& box, const TimeAxis& axis) {
  box.take_top(view.ui.px(8));
  draw_overview(view, box.take_top(view.ui.px(14)), axis);
  box.take_top(view.ui.px(2));
  draw_ticks(view, box.take_top(view.ui.px(22)), axis);
}

void handle_time_gestures(const View& view, Box area, const TimeAxis& axis, bool always_selects) {
  if (!drag_area("time", area, kDragButtons)) return;
  const ImGuiIO& io = ImGui::GetIO();
  Session& session = view.session;
  ViewState& state = view.state;
  const int64_t mouse_ns =
      std::llround(axis.time_at(std::clamp(io.MousePos.x, area.x, area.right())));
  if (ImGui::IsItemHovered()) {
    state.anchor = (io.MousePos.x - axis.left) / static_cast<float>(axis.width);
    if (io.MouseWheel != 0 && !io.KeyShift)
      session.view.zoom(std::pow(kZoomPerNotch, io.MouseWheel), state.anchor);
    if (io.MouseWheelH != 0) session.view.pan(-kPanPerNotch * io.MouseWheelH);
  }
  if (ImGui::IsItemActivated()) {
    state.drag_from_ns = mouse_ns;
    state.drag_selects = always_selects || io.KeyShift || io.MouseDown[ImGuiMouseButton_Right];
  }
  if (!ImGui::IsItemActive() || !is_dragging()) return;
  if (state.drag_selects) {
    session.choose_range({state.drag_from_ns, mouse_ns});
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  } else {
    const TimeAxis now = session.view.axis(axis.left, axis.width);
    session.view.pan((static_cast<double>(state.drag_from_ns) - now.time_at(io.MousePos.x)) /
                     session.view.length_ns());
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  }
}

void handle_lane_gestures(const View& view, Box box, const TimeAxis& axis) {
  handle_time_gestures(view, along(axis, box), axis);
  const ImGuiIO& io = ImGui::GetIO();
  float by = 0;
  if (ImGui::IsItemActive() && !view.state.drag_selects) by -= io.MouseDelta.y;
  if (is_hovered(box) && (io.KeyShift || !is_hovered(along(axis, box))))
    by -= io.MouseWheel * view.ui.px(60);
  if (!io.WantTextInput && (view.session.panes.size() == 1 || is_hovered(box))) {
    const auto steps = [](ImGuiKey back, ImGuiKey on) {
      return static_cast<float>(ImGui::IsKeyPressed(ImGui::GetKeyIndex(on))) -
             static_cast<float>(ImGui::IsKeyPressed(ImGui::GetKeyIndex(back)));
    };
    by += steps(ImGuiKey_UpArrow, ImGuiKey_DownArrow) * view.ui.px(60) +
          steps(ImGuiKey_PageUp, ImGuiKey_PageDown) * 0.9F * box.height;
  }
  if (by != 0) ImGui::SetScrollY(std::max(ImGui::GetScrollY() + by, 0.0F));
}

void draw_range(const View& view, Box area, const TimeAxis& axis) {
  const auto& range = view.session.range;
  if (!range || *range == view.session.view.range()) return;
  const Clip clip(area);
  const Palette& colours = view.ui.colours();
  const float from_x = std::floor(axis.x_of(range->from_ns));
  const float to_x = std::ceil(axis.x_of(range->to_ns));
  fill(area.between(area.x, from_x), faded(colours.paper, 0.5F));
  fill(area.between(to_x, area.right()), faded(colours.paper, 0.5F));
  const float edge = view.ui.px(1);
  fill(area.between(from_x - edge, from_x + edge), colours.accent);
  fill(area.between(to_x - edge, to_x + edge), colours.accent);
}

void draw_gaps(const PaneView& view, Box lane, const TimeAxis& axis,
               const std::vector<Range>& gaps) {
  if (gaps.empty()) return;
  const Box gap = lane.between(std::max(axis.x_of(gaps.front().from_ns), lane.x),
                               std::min(axis.x_of(gaps.back().to_ns), lane.right()));
  const bool has_failed = view.pane().lanes_were_complete() && !view.pane().failure().empty();
  view.ui.text(gap, has_failed ? "cannot be read" : "loading…", view.ui.colours().soft, Font::Small,
               Align::Centre);
}

}  // namespace perfwrap::gui
