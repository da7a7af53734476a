// The timeline: a label and a lane for each row that is on the screen.
#include <fmt/core.h>

#include "gui/model/waits.h"
#include "gui/model/words.h"
#include "gui/views/overlays.h"
#include "gui/views/time_axis.h"

namespace perfwrap::gui {
namespace {

// Each row's top, and then the last one's bottom. Lanes grow to use the height.
std::vector<float> row_tops(const Ui& ui, const std::vector<Row>& rows, float height) {
  const auto lanes = static_cast<float>(
      std::ranges::count_if(rows, [](const Row& row) { return row.lane.has_value(); }));
  const float plain = ui.px(18);
  const float room = height - plain * (static_cast<float>(rows.size()) - lanes);
  const float lane = std::clamp(std::floor(room / std::max(lanes, 1.0F)), ui.px(17), ui.px(88));
  std::vector<float> tops = {0};
  for (const Row& row : rows) tops.push_back(tops.back() + (row.lane ? lane : plain));
  return tops;
}

void draw_fold_mark(const Ui& ui, Box box, bool is_open) {
  const ImVec2 at{box.x + box.width / 2, box.middle_y()};
  const float size = ui.px(4);
  ImGui::GetWindowDrawList()->AddTriangleFilled(
      {at.x - size, at.y - size + (is_open ? 1 : 0)},
      is_open ? ImVec2{at.x + size, at.y - size + 1} : ImVec2{at.x + size - 1, at.y},
      is_open ? ImVec2{at.x, at.y + size - 1} : ImVec2{at.x - size, at.y + size},
      ui.colours().soft);
}

void ledger_tooltip(const PaneView& view, const Row& row, Lane lane, Range range) {
  constexpr size_t kMostPlaces = 3;
  const Ui& ui = view.ui;
  const size_t threads = view.run().members(lane).size();
  std::string title = row.label;
  if (row.kind == Row::kThread) title += fmt::format(", thread {}", view.run().threads[row.id].tid);
  if (!row.detail.empty()) title += " (" + row.detail + ")";
  ui.begin_tooltip(
      {title,
       range_text(range) + (threads > 1 ? fmt::format(", summed over {} threads", threads) : "")});
  if (const auto summary = view.pane().lane_summary(lane, range)) {
    draw_ledger(ui, *summary, 380);
    if (summary->account.alive_s() <= 0)
      ui.paragraph("Not recorded then.", ui.colours().soft, Font::Regular, ui.px(380));
    for (size_t at = 0; at < std::min(summary->places.size(), kMostPlaces); ++at) {
      const Summary::Place& each = summary->places[at];
      const Run::Place& place = place_of(view.run(), each);
      Box line = ui.next_row(16, 380);
      ui.text(line.take_right(ui.px(84)), length_text(each.total.time_ns), ui.colours().soft,
              Font::Regular, Align::Right);
      ui.text(line, grouped(each.total.calls) + " × " + place.function, ui.colours().ink);
      ui.text(ui.next_row(12, 380).inset(ui.px(16), 0), place.brief_caller, ui.colours().soft,
              Font::Small);
    }
  }
  ImGui::EndTooltip();
}

// Returns whether the user folded or unfolded it.
bool draw_label(const PaneView& view, const Row& row, const std::string& detail, Box whole) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const bool is_selected = view.pane().has_selected(row);
  Box box = whole;
  if (is_selected && view.pane().has_selected_some()) fill(box, colours.chosen);
  if (is_hovered(whole) && row.kind != Row::kMarks) fill(box, faded(colours.ink, 0.05F));
  const Box bar = box.take_left(ui.px(3));
  if (is_selected) fill(bar, colours.accent);
  box.take_left(ui.px(12) * static_cast<float>(row.indent));
  const Box mark = box.take_left(ui.px(18));
  if (row.folds) draw_fold_mark(ui, mark, row.is_open);
  box.take_right(ui.px(6));
  const bool is_minor = !row.lane;
  const Font font = is_minor ? Font::Small : row.kind == Row::kNode ? Font::Bold : Font::Regular;
  ui.take_text(box, row.label, is_minor ? colours.soft : colours.ink, font);
  if (box.width >= std::min(ui.width_of(detail, Font::Small), ui.px(50)))
    ui.text(box, detail, colours.soft, Font::Small, Align::Right);

  if (row.lane && is_hovered(whole)) ledger_tooltip(view, row, *row.lane, view.range());
  if (row.folds && is_clicked(row.lane ? whole.between(whole.x, mark.right()) : whole)) return true;
  if (row.lane && is_clicked(whole)) view.select(view.run().members(*row.lane));
  return false;
}

// Returns the call under the mouse.
std::optional<ThreadCall> draw_over_lane(const PaneView& view, const ShownRow& shown,
                                         const TimeAxis& axis) {
  const Row& row = *shown.row;
  if (row.kind == Row::kMarks) draw_marks(view, shown, axis);
  if (!row.lane) return std::nullopt;
  const auto call = draw_calls(view, shown, axis);
  const Run::Wait* wait = draw_waits(view, shown, axis);
  if (!is_hovered(shown.lane)) return std::nullopt;
  if (call) {
    // The arrow from the late rank lies on the right of the wait.
    const ImVec2 mouse = ImGui::GetMousePos();
    const bool is_low = mouse.y > 0.7F * ImGui::GetIO().DisplaySize.y;
    if (call->call.waited_ns > 0 && mouse.x > view.ui.px(560))
      ImGui::SetNextWindowPos({mouse.x - view.ui.px(12), mouse.y + view.ui.px(is_low ? -12 : 12)},
                              ImGuiCond_Always, {1, is_low ? 1.0F : 0.0F});
    view.ui.tooltip(call_lines(view.run(), *call));
  } else if (wait != nullptr) {
    // The selected one has its line under the lanes, and a tooltip would cover its arrow.
    if (wait != view.pane().wait) view.ui.tooltip(wait_lines(view.run(), *wait));
  } else {
    ledger_tooltip(view, row, *row.lane, axis.pixel_at(ImGui::GetMousePos().x));
  }
  if (is_clicked(shown.lane)) {
    view.select(view.run().members(*row.lane));
    if (call) {
      view.session.choose_call(view.index, *call);
    } else if (wait != nullptr) {
      view.session.choose_wait(view.index, *wait);
    }
  }
  return call;
}

}  // namespace

void draw_lanes(const PaneView& view, Box box, const TimeAxis& axis) {
  Ui& ui = view.ui;
  Pane& pane = view.pane();
  const std::vector<Row>& rows = pane.rows(view.session.options);
  if (rows.empty()) return ui.placeholder(box, "No thread was recorded.");
  const Scroller scroller("lanes", box, ImGuiWindowFlags_NoScrollWithMouse);
  const Box area = along(axis, box);
  handle_lane_gestures(view, box, axis);
  const std::vector<float> tops = row_tops(ui, rows, box.height);
  const float origin = scroller.reserve(tops.back());
  if (std::exchange(view.own().order, view.session.options.order) != view.session.options.order) {
    ImGui::SetScrollY(0);
    ui.redraw_in(0);
  }
  if (const auto at = pane.take_revealed()) scroller.show(tops[*at], tops[*at + 1]);

  Picture& picture = ui.picture(area, ui.colours().paper);
  LaneColumns columns;
  std::vector<ShownRow> shown;
  std::optional<Row> folded;
  bool is_node_unnamed = view.run().nodes.size() > 1;
  for (size_t at = std::ranges::upper_bound(tops, box.y - origin) - tops.begin() - 1;
       at < rows.size() && origin + tops[at] < box.bottom(); ++at) {
    const Row& row = rows[at];
    const Box whole{box.x, origin + tops[at], box.width, tops[at + 1] - tops[at]};
    // Its node's own row may have scrolled away.
    const bool names_node = is_node_unnamed && row.kind == Row::kWorker && whole.y >= box.y;
    is_node_unnamed = is_node_unnamed && !names_node && row.kind != Row::kNode;
    const std::string& detail =
        names_node
            ? view.run().nodes[view.run().threads[view.run().members(*row.lane)[0]].node].host
            : row.detail;
    if (draw_label(view, row, detail, whole.between(box.x, area.x))) folded = row;
    Box lane = along(axis, whole);
    lane.take_top(lane.height >= ui.px(30) ? ui.px(3) : ui.px(2));
    shown.push_back({&row, lane, row.caller != kNone ? pane.calls(row.caller, axis) : Calls()});
    if (!row.lane) continue;
    pane.fill(columns, *row.lane, axis);
    picture.paint_lane(static_cast<int>(lane.y - area.y), static_cast<int>(lane.height), columns,
                       ui.colours());
    draw_gaps(view, lane, axis, columns.gaps());
    if (columns.gaps().empty())
      ui.text(beside(ui, axis, lane.between(box.x, box.right())), lane_text(columns.sums()),
              ui.colours().ink, Font::Small);
  }

  const Clip clip(area);
  std::optional<ThreadCall> pointed = pane.call;
  for (const ShownRow& each : shown) {
    if (const auto call = draw_over_lane(view, each, axis); call && !pointed) pointed = call;
  }
  draw_range(view, area, axis);
  // Finding a thread's row takes a walk over all rows, and a path comes back to its threads often.
  std::map<int, std::optional<size_t>> rows_found;
  const RowOfThread row_of = [&](int thread) -> std::optional<Box> {
    const auto [known, is_new] = rows_found.try_emplace(thread);
    if (is_new) known->second = pane.row_of(thread);
    if (!known->second) return std::nullopt;
    const size_t at = *known->second;
    return Box{area.x, origin + tops[at], area.width, tops[at + 1] - tops[at]};
  };
  draw_messages(view, row_of, area, axis);
  if (view.session.shows_path) draw_critical_path(view, row_of, area, axis);
  if (pane.wait != nullptr) draw_wake_up(view, *pane.wait, row_of, area, axis);
  const int late = pointed ? view.run().late_thread(pointed->call) : kNone;
  if (late != kNone) {
    const std::optional<Box> late_row = row_of(late);
    draw_arrows(view, *pointed, late_row ? std::optional(late_row->middle_y()) : std::nullopt,
                shown, area, axis);
  }
  if (folded) pane.fold(*folded);
}

}  // namespace perfwrap::gui
