// The placement map: each node's cores, filled by their load in the selected range.
#include "base/figures.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

void draw_cpu_cell(const PaneView& view, int node, const Run::Cpu& cpu, Box cell,
                   const CpuLoad* load, bool is_in_mask) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  Box gauge = cell;
  const Box heading = gauge.take_top(ui.px(15));
  const float queued = load != nullptr ? static_cast<float>(std::clamp(load->queued, 0.0, 1.0)) : 0;
  const Colour ground = blend(colours.paper, colours.bands[model::kQueuedBand], queued);
  fill(heading, ground);
  const std::string number = std::to_string(cpu.id);
  const bool has_room = ui.width_of("CPU 000", Font::Small) <= heading.width;
  if (ui.width_of(number, Font::Small) <= heading.width) {
    ui.text(heading, has_room ? "CPU " + number : number,
            cpu.allocated ? ink_on(ground) : faded(colours.soft, 0.7F), Font::Small, Align::Centre);
  }
  fill(gauge, cpu.allocated ? colours.well : colours.paper);
  if (load != nullptr) {
    Box rest = gauge;
    const double unit = rest.height / std::max(load->job + load->outsiders, 1.0);
    fill(rest.take_bottom(std::round(static_cast<float>(load->job * unit))),
         colours.bands[model::kWorkingBand]);
    fill(rest.take_bottom(std::round(static_cast<float>(load->outsiders * unit))),
         colours.cpu_colours[kOutsiders]);
  }
  outline(gauge, is_in_mask ? colours.accent : colours.rule, is_in_mask ? ui.px(2) : 1);
  if (is_hovered(cell)) cpu_tooltip(view, node, cpu, view.range());
  if (load == nullptr || !is_clicked(cell)) return;
  view.select(threads_on(view.run(), *load));
  view.own().map_selection = view.pane().selection();
}

void draw_map_core(const PaneView& view, int node, Box box, CpuGroup cpus, const NodeLoad* load,
                   const CpuSet* mask) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  fill(box, colours.paper, ui.px(4));
  outline(box, colours.rule, 1, ui.px(4));
  Box inside = box.inset(ui.px(3), ui.px(3));
  const Box caption = inside.take_bottom(ui.px(15));
  if (load != nullptr) {
    const CoreUse use = use_of(view.run(), *load, cpus);
    ui.text(caption, ui.fitting(use.texts, caption.width, Font::Small), colour_of(use, colours),
            Font::Small, Align::Centre);
  }
  const float width = std::floor((inside.width + ui.px(2)) / static_cast<float>(cpus.size()));
  for (const Run::Cpu& cpu : cpus) {
    draw_cpu_cell(view, node, cpu, inside.take_left(width - ui.px(2)),
                  load != nullptr ? &load->cpus.at(cpu.id) : nullptr,
                  mask != nullptr && mask->contains(cpu.id));
    inside.take_left(ui.px(2));
  }
}

void draw_node(const PaneView& view, int node, const NodeMap& map, Box title, Box visible) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const ImVec2 origin{title.x, title.bottom()};
  const auto mask = view.pane().mask(node, view.range());
  ui.take_text(title, node_title(view.run().nodes[node]), colours.ink, Font::Bold);
  if (mask && !mask->empty()) {
    const Strings texts = {
        capitalised(view.pane().selected_text()) + " could run on " + cpus_text(*mask),
        "Mask: " + cpus_text(*mask)};
    ui.text(title, ui.fitting(texts, title.width), colours.accent, Font::Regular, Align::Right);
  }
  for (const NodeMap::Frame& frame : map.frames) {
    Box box = frame.box.moved(origin.x, origin.y);
    fill(box, colours.panel, ui.px(6));
    outline(box, colours.rule, 1, ui.px(6));
    ui.text(box.take_top(ui.px(24)).inset(ui.px(8), 0), frame.title, colours.soft, Font::Small);
  }
  const NodeLoad* load = view.load(node);
  for (const NodeMap::Core& core : map.cores) {
    const Box box = core.box.moved(origin.x, origin.y);
    if (box.bottom() > visible.y && box.y < visible.bottom())
      draw_map_core(view, node, box, core.cpus, load, mask.get());
  }
}

}  // namespace

void draw_placement(const PaneView& view, Box box) {
  const Ui& ui = view.ui;
  const Scroller scroller("placement", box);
  const Box inside = box.inset(ui.px(14), 0);
  const float title = ui.px(32);
  const bool follows = view.own().map_selection != view.pane().selection();
  view.own().map_selection = view.pane().selection();
  // Most clusters have nodes of one shape, and those out of sight need only their height.
  std::map<size_t, float> heights;  // by the count of CPUs
  const float origin = box.y - ImGui::GetScrollY();
  float y = 0;
  for (const int node : view.run().node_order) {
    const Run::Node& own = view.run().nodes[node];
    const auto lay_out = [&] { return map_node(own, inside.width, box.height - title, ui.px(18)); };
    const auto [known, is_new] = heights.try_emplace(own.cpus.size());
    if (is_new) known->second = lay_out().height;
    float height = title + known->second;
    if (origin + y < box.bottom() && origin + y + height > box.y) {
      const NodeMap map = lay_out();
      height = title + map.height;
      draw_node(view, node, map, {inside.x, origin + y, inside.width, title}, box);
    }
    if (follows && node == view.selected_node()) scroller.show(y, y + height);
    y += height;
  }
  scroller.reserve(y);
}

}  // namespace perfwrap::gui
