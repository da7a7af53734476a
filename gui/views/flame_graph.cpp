// The selection's flame graph, with callers above what they call.
#include <fmt/core.h>

#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {

void draw_flame(const PaneView& view, Box box) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  ViewState& state = view.state;
  const Flame* flame = view.flame();
  if (flame == nullptr || flame->boxes.empty()) {
    const bool is_loading = !view.own().flame.is_fresh();
    return ui.placeholder(box, is_loading ? "loading…" : "No stack was sampled in this selection.");
  }
  // The box that was clicked fills the width, for as long as the graph has it.
  const auto root = std::ranges::find_if(
      flame->boxes, [&](const Flame::Box& each) { return each == state.flame_root; });
  const bool is_zoomed = root != flame->boxes.end();
  const double from_s = is_zoomed ? root->start_s : 0;
  const double scale = (box.width - ui.px(14)) / (is_zoomed ? root->length_s : flame->total_s);
  const auto x_of = [&](double time_s) {
    return box.x + std::round(static_cast<float>(
                       std::clamp<double>((time_s - from_s) * scale, 0, box.width - ui.px(14))));
  };

  const Scroller scroller("flame", box);
  const float height = ui.px(18);
  const float origin = scroller.reserve(height * static_cast<float>(flame->depths));
  const bool is_on_cpu = state.flame_kind == FlameKind::OnCpu;
  const Colour tint = colours.bands[is_on_cpu ? model::kWorkingBand : model::kWaitingBand];
  for (const Flame::Box& each : flame->boxes) {
    const Box row{box.x, origin + height * static_cast<float>(each.depth), box.width, height - 1};
    const Box own = row.between(x_of(each.start_s), x_of(each.start_s + each.length_s) - 1);
    if (own.width < 1 || own.bottom() < box.y || own.y > box.bottom()) continue;
    fill(own, blend(colours.paper, tint, each.is_user_code ? 0.55F : 0.24F));
    if (own.width > ui.px(26)) {
      Box room = own.inset(ui.px(4), 0);
      ui.take_text(room, each.name, colours.ink, Font::Small);
      if (ui.width_of(each.place, Font::Small) <= room.width)
        ui.text(room, each.place, blend(colours.ink, colours.soft, 0.7F), Font::Small);
    }
    if (!is_hovered(own)) continue;
    outline(own, colours.ink);
    const bool is_root = is_zoomed && &each == &*root;
    ui.tooltip({each.name, each.place,
                fmt::format("About {}, {} of the graph", length_text(1e9 * each.length_s),
                            share_text(each.length_s, flame->total_s)),
                is_root ? "Click to see all again." : "Click to widen it."});
    if (is_clicked(own)) state.flame_root = is_root ? std::nullopt : std::optional(each);
  }
  if (!view.own().flame.is_fresh()) fill(box, faded(colours.paper, 0.6F));
}

}  // namespace perfwrap::gui
