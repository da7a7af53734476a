// Single waits with who ended them, messages and the critical path, over the lanes.
#include "gui/model/waits.h"
#include "gui/views/overlays.h"

namespace perfwrap::gui {
namespace {

void draw_wait_frame(const PaneView& view, const Run::Wait& wait, Box lane, const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Box box = box_of(wait.range, lane, axis);
  // Narrower frames would hide the lane's colours, and a wait in MPI has the frame of its call.
  if (box.width < ui.px(12) || wait.through == "mpi") return;
  outline(box, faded(rgb(0), 0.45F));
  const std::string waker = wait.waker != kNone ? view.run().name_of_role({&wait.waker, 1}) : "";
  if (waker.empty() || !draw_name_in(ui, box, lane, "waits for " + waker))
    draw_name_in(ui, box, lane, "waits");
}

}  // namespace

const Run::Wait* draw_waits(const PaneView& view, const ShownRow& shown, const TimeAxis& axis) {
  // A node's lane is the sum of too many threads for one wait to show in it.
  if (shown.row->kind == Row::kNode) return nullptr;
  const Ui& ui = view.ui;
  const std::span<const int> threads = view.run().members(*shown.row->lane);
  // The frames of several threads would lie over each other.
  if (threads.size() == 1) {
    for (const Run::Wait& each : waits_in(view.run().threads[threads[0]], view.range()))
      draw_wait_frame(view, each, shown.lane, axis);
  }
  if (!is_hovered(shown.lane)) return nullptr;
  const Run::Wait* pointed = wait_at(view.run(), threads, axis.pixel_at(ImGui::GetMousePos().x));
  if (pointed != nullptr) outline(box_of(pointed->range, shown.lane, axis), ui.colours().ink);
  return pointed;
}

void draw_wake_up(const PaneView& view, const Run::Wait& chosen, const RowOfThread& row_of,
                  Box area, const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const std::optional<Box> waiter = row_of(chosen.thread);
  if (!waiter) return;
  outline(box_of(chosen.range, *waiter, axis).inset(-ui.px(1), 0), ui.colours().ink, ui.px(2));
  if (chosen.waker == kNone) return;
  const std::optional<Box> waker = row_of(chosen.waker);
  draw_arrival(ui, axis.x_of(chosen.woken_ns),
               waker ? std::optional(waker->middle_y()) : std::nullopt, {waiter->middle_y()},
               name_with_role(view.run(), chosen.waker) + " ends it", area);
}

void draw_messages(const PaneView& view, const RowOfThread& row_of, Box area,
                   const TimeAxis& axis) {
  const Ui& ui = view.ui;
  ImDrawList* list = ImGui::GetWindowDrawList();
  const Colour ink = faded(ui.colours().ink, 0.7F);
  for (const Run::Message* each :
       messages_in(view.run(), view.range(), static_cast<size_t>(area.width / ui.px(5)))) {
    const std::optional<Box> from = row_of(each->sender);
    const std::optional<Box> to = row_of(each->receiver);
    if (!from || !to || from->y == to->y) continue;
    const ImVec2 end{axis.x_of(each->range.to_ns), to->middle_y()};
    list->AddLine({axis.x_of(each->range.from_ns), from->middle_y()}, end, ink, ui.px(1));
    list->AddCircleFilled(end, ui.px(2.5F), ink, 8);
  }
}

void draw_critical_path(const PaneView& view, const RowOfThread& row_of, Box area,
                        const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const std::vector<Run::Link>& path = view.run().critical_path;
  std::vector<Box> strokes;
  std::optional<ImVec2> pen;
  for (const Run::Link& each : path) {
    const float from_x = std::round(axis.x_of(each.range.from_ns));
    const float to_x = std::round(axis.x_of(each.range.to_ns));
    // Links within a pixel or two of the last would only be drawn over each other.
    if (to_x < area.x || from_x > area.right() || (pen && to_x < pen->x + ui.px(2))) continue;
    const std::optional<Box> row = row_of(each.thread);
    if (!row) continue;
    const float y = std::round(row->middle_y());
    // A long gap is the time between two bursts, for which the path is unknown.
    const bool goes_on = pen && from_x - pen->x <= std::max(to_x - from_x, ui.px(4));
    const float start_x = goes_on ? pen->x : from_x;
    if (goes_on) strokes.push_back({start_x, std::min(pen->y, y), 0, std::abs(y - pen->y)});
    strokes.push_back({start_x, y, std::max(to_x - start_x, 0.0F), 0});
    pen = ImVec2{to_x, y};
  }
  for (const Box& stroke : strokes) fill(stroke.inset(-ui.px(2), -ui.px(2)), colours.paper);
  for (const Box& stroke : strokes) fill(stroke.inset(-ui.px(1), -ui.px(1)), colours.accent);
  if (!view.pane().path_link) return;
  const Run::Link& chosen = path[*view.pane().path_link];
  if (const std::optional<Box> row = row_of(chosen.thread))
    outline(box_of(chosen.range, *row, axis), colours.accent, ui.px(3));
}

}  // namespace perfwrap::gui
