// Memory, counters and network traffic, under the lanes.
#include "gui/views/time_axis.h"

namespace perfwrap::gui {

void draw_curves(const PaneView& view, Box& box, const TimeAxis& axis) {
  // The lanes keep this much of the height.
  constexpr float kLanesShare = 0.7F;
  Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const std::vector<Curve>* curves = view.own().curves.update(view.pane().curves());
  if (curves == nullptr || curves->empty()) return;
  const auto count = static_cast<float>(curves->size());
  const float height =
      std::clamp(std::floor(box.height * (1 - kLanesShare) / count), ui.px(17), ui.px(30));
  Box rest = box.take_bottom(height * count + ui.px(4));
  rest.take_top(ui.px(3));
  fill(rest.take_top(1), colours.rule);
  const Box area = along(axis, rest);
  ImGui::PushID("curves");
  handle_time_gestures(view, area, axis);
  ImGui::PopID();
  Picture& picture = ui.picture(area, colours.paper);
  for (const Curve& curve : *curves) {
    const Box row = rest.take_top(height);
    const Box plot = along(axis, row).inset(0, ui.px(2));
    const Box label = row.between(row.x + ui.px(8), area.x - ui.px(6));
    const std::string most = curve.text(curve.most);
    ui.text(beside(ui, axis, row), "up to " + most, colours.soft, Font::Small);
    ui.text(label, curve.name, colours.ink, Font::Small);
    picture.paint_curve(static_cast<int>(plot.y - area.y), static_cast<int>(plot.height), curve,
                        axis, colours);
    if (!is_hovered(row)) continue;
    Strings lines = {curve.name + ", of " + view.pane().selected_text(), curve.meaning,
                     "Highest: " + most};
    if (const float x = ImGui::GetMousePos().x; x >= area.x && x < area.right()) {
      lines.push_back("At " + instant_text(axis.pixel_at(x).from_ns, axis.ns_per_pixel()) + ": " +
                      curve.text(curve.mean(axis.time_at(x), axis.time_at(x + 1))));
    }
    ui.tooltip(lines);
  }
  draw_range(view, area, axis);
}

}  // namespace perfwrap::gui
