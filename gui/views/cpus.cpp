// By CPU: a row for each core, with a lane for each of its hardware threads.
#include "gui/views/time_axis.h"

namespace perfwrap::gui {
namespace {

// Each row's top, and then the last one's bottom. The largest node fits, if it can. A core that
// many workers share is taller, so that each of them shows.
std::vector<float> core_tops(const Ui& ui, const std::vector<CpuRow>& rows, float height) {
  const auto fixed_height = [&](const CpuRow& row) {
    return ui.px(row.core.empty() ? 19 : std::clamp(6 * (row.crowd - 2), 0.0F, 60.0F));
  };
  struct Size {
    float cores = 0, fixed = 0;
  };
  std::map<int, Size> sizes;  // by node
  Size all;
  float least = ui.px(13);
  for (const CpuRow& row : rows) {
    for (Size* size : {&sizes[row.node], &all})
      *size = {size->cores + (row.core.empty() ? 0.0F : 1.0F), size->fixed + fixed_height(row)};
    least = std::max(least, ui.px(7) * static_cast<float>(row.core.size()));
  }
  const auto fitting = [&](Size size) {
    return std::floor((height - size.fixed) / std::max(size.cores, 1.0F));
  };
  float core = ui.px(20);
  for (const auto& [node, size] : sizes) core = std::min(core, fitting(size));
  core = std::max({core, std::min(fitting(all), ui.px(100)), least});
  std::vector<float> tops = {0};
  for (const CpuRow& row : rows)
    tops.push_back(tops.back() + fixed_height(row) + (row.core.empty() ? 0 : core));
  return tops;
}

bool touches(const CpuSet& mask, CpuGroup core) {
  return std::ranges::any_of(core, [&](const Run::Cpu& cpu) { return mask.contains(cpu.id); });
}

void draw_core_labels(const PaneView& view, const CpuRow& row, Box whole, const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  Box label = whole.between(whole.x, axis.left);
  const Box gutter = beside(ui, axis, whole);
  const auto mask =
      view.pane().selected().empty() ? nullptr : view.pane().mask(row.node, view.range());
  const Box bar = label.take_left(ui.px(3));
  if (mask && touches(*mask, row.core)) {
    fill(bar, colours.accent);
    fill(label, colours.chosen);
  }
  const bool is_given = std::ranges::any_of(row.core, &Run::Cpu::allocated);
  const Font font = whole.height >= ui.px(20) ? Font::Regular : Font::Small;
  label.take_left(ui.px(18));
  ui.text(label, core_name(row.core), is_given ? colours.ink : faded(colours.soft, 0.7F), font);
  const NodeLoad* load = view.load(row.node);
  if (load == nullptr) return;
  const CoreUse use = use_of(view.run(), *load, row.core);
  const Font own = use.is_crowded ? Font::Bold : font;
  ui.text(gutter, ui.fitting(use.texts, gutter.width, own), colour_of(use, colours), own);
}

void draw_core(const PaneView& view, const CpuRow& row, Box lanes, Box area, const TimeAxis& axis,
               Picture& picture, CpuColumns& columns) {
  const Ui& ui = view.ui;
  lanes.take_top(lanes.height >= ui.px(30) ? ui.px(4) : ui.px(2));
  const float height = std::floor((lanes.height + 1) / static_cast<float>(row.core.size()));
  for (const Run::Cpu& cpu : row.core) {
    const Box lane = lanes.take_top(height - 1);
    lanes.take_top(1);
    view.pane().fill(columns, row.node, cpu.id, axis);
    picture.paint_cpu(static_cast<int>(lane.y - area.y), static_cast<int>(lane.height), columns,
                      ui.colours(), cpu.allocated ? ui.colours().well : ui.colours().paper);
    if (!cpu.allocated) outline(lane, ui.colours().well);
    if (lane.height >= ui.px(10)) draw_gaps(view, lane, axis, columns.gaps());
    if (!is_hovered(lane)) continue;
    const Range pixel = axis.pixel_at(ImGui::GetMousePos().x);
    cpu_tooltip(view, row.node, cpu, pixel);
    const auto load = view.pane().load(row.node, pixel);
    if (!load || !is_clicked(lane)) continue;
    view.select(threads_on(view.run(), load->cpus.at(cpu.id)));
    view.own().cpus_selection = view.pane().selection();
  }
}

// Scrolls to the first CPU of workers that were selected elsewhere.
void follow_selection(const PaneView& view, const Scroller& scroller,
                      const std::vector<float>& tops) {
  const int node = view.selected_node();
  if (node == kNone || view.own().cpus_selection == view.pane().selection()) return;
  const auto mask = view.pane().mask(node, view.run().whole());
  if (!mask) return;
  view.own().cpus_selection = view.pane().selection();
  const std::vector<CpuRow>& rows = view.own().cpu_rows;
  for (size_t at = 0; at < rows.size(); ++at) {
    if (rows[at].node == node && touches(*mask, rows[at].core))
      return scroller.show(tops[at], tops[at + 1]);
  }
}

}  // namespace

void draw_cpus(const PaneView& view, Box box, const TimeAxis& axis) {
  Ui& ui = view.ui;
  std::vector<CpuRow>& rows = view.own().cpu_rows;
  if (rows.empty()) rows = cpu_rows(view.run());
  if (rows.empty()) return ui.placeholder(box, "No node was recorded.");
  const Scroller scroller("cpus", box, ImGuiWindowFlags_NoScrollWithMouse);
  const Box area = along(axis, box);
  handle_lane_gestures(view, box, axis);
  const std::vector<float> tops = core_tops(ui, rows, box.height);
  const float origin = scroller.reserve(tops.back());
  follow_selection(view, scroller, tops);

  Picture& picture = ui.picture(area, ui.colours().paper);
  CpuColumns columns;
  const size_t first = std::ranges::upper_bound(tops, box.y - origin) - tops.begin() - 1;
  const auto box_of_row = [&](size_t at) {
    return Box{box.x, origin + tops[at], box.width, tops[at + 1] - tops[at]};
  };
  size_t end = first;
  for (; end < rows.size() && origin + tops[end] < box.bottom(); ++end) {
    if (rows[end].core.empty()) continue;
    draw_core_labels(view, rows[end], box_of_row(end), axis);
    draw_core(view, rows[end], along(axis, box_of_row(end)), area, axis, picture, columns);
  }
  draw_range(view, area, axis);
  for (size_t at = first; at < end; ++at) {
    const bool is_node = at == 0 || rows[at - 1].node != rows[at].node;
    ui.text(box_of_row(at).inset(ui.px(8), 0), rows[at].heading,
            is_node ? ui.colours().ink : ui.colours().soft, is_node ? Font::Bold : Font::Small);
  }
  // The node's own heading has scrolled away.
  if (const int node = rows[first].node;
      view.run().nodes.size() > 1 && first > 0 && rows[first - 1].node == node) {
    const Box heading{box.x, box.y, box.width - ui.px(12), ui.px(19)};
    fill(heading, ui.colours().paper);
    ui.text(heading.inset(ui.px(8), 0), node_title(view.run().nodes[node]), ui.colours().ink,
            Font::Bold);
  }
}

}  // namespace perfwrap::gui
