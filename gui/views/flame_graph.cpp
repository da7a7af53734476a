// The selection's flame graph, with callers above what they call.
#include "gui/views/views.h"

namespace perfwrap::gui {

void draw_flame(const PaneView& view, const Flame& flame, Box box, Colour tint) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  ViewState& state = view.state;
  // The box that was clicked fills the width, for as long as the graph has it.
  const auto root = std::ranges::find_if(
      flame.nodes, [&](const Flame::Node& each) { return each == state.flame_root; });
  const bool is_zoomed = root != flame.nodes.end();
  const double from_s = is_zoomed ? root->start_s : 0;
  const double scale = (box.width - ui.px(14)) / (is_zoomed ? root->seconds : flame.total_s);
  const auto x_of = [&](double time_s) {
    return box.x + std::round(static_cast<float>(
                       std::clamp<double>((time_s - from_s) * scale, 0, box.width - ui.px(14))));
  };

  const Scroller scroller("flame", box);
  const float height = ui.px(18);
  const float origin = scroller.reserve(height * static_cast<float>(flame.depths));
  for (const Flame::Node& each : flame.nodes) {
    const Box row{box.x, origin + height * static_cast<float>(each.depth), box.width, height - 1};
    const Box own = row.between(x_of(each.start_s), x_of(each.start_s + each.seconds) - 1);
    if (own.width < 1 || own.bottom() < box.y || own.y > box.bottom()) continue;
    const db::TreeFunction& function = flame.functions[each.function];
    fill(own, blend(colours.paper, function.is_marker ? colours.soft : tint,
                    function.is_own ? 0.55F : 0.24F));
    if (own.width > ui.px(26)) {
      Box room = own.inset(ui.px(4), 0);
      ui.take_text(room, function.name, colours.ink, Font::Small);
      const std::string place = function.place(each.line);
      if (ui.width_of(place, Font::Small) <= room.width)
        ui.text(room, place, blend(colours.ink, colours.soft, 0.7F), Font::Small);
    }
    if (!is_hovered(own)) continue;
    outline(own, colours.ink);
    const bool is_root = is_zoomed && &each == &*root;
    Strings lines = flame.describe(each);
    lines.emplace_back(is_root ? "Click to see all again." : "Click to widen it.");
    ui.tooltip(lines);
    if (is_clicked(own)) state.flame_root = is_root ? std::nullopt : std::optional(each);
  }
}

}  // namespace perfwrap::gui
