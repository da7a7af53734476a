#include "gui/views/overlays.h"

#include "base/figures.h"
#include "gui/model/words.h"

namespace perfwrap::gui {
namespace {

Box visible_part(Box box, Box lane) {
  return box.between(std::max(box.x, lane.x), std::min(box.right(), lane.right()));
}

// On a ground of its own, since a call can lie over any colours. Returns whether it fitted.
bool draw_tag(const Ui& ui, Box room, const std::string& text, Colour ground, Colour ink) {
  const float width = ui.width_of(text, Font::Small) + ui.px(8);
  if (width > room.width) return false;
  const float height = std::min(ui.px(16), room.height);
  const Box tag{room.x, std::round(room.middle_y() - height / 2), width, height};
  fill(tag, ground, ui.px(3));
  ui.text(tag, text, ink, Font::Small, Align::Centre);
  return true;
}

// They share one trunk, so that thirty stay as clear as one.
void draw_branches(const Ui& ui, ImVec2 from, const std::vector<float>& ends_y) {
  if (ends_y.empty()) return;
  const float trunk_x = from.x + ui.px(24);
  const float head = ui.px(8);
  const float top = std::min(from.y, ends_y.front());
  const float bottom = std::max(from.y, ends_y.back());
  for (const float halo : {ui.px(1), 0.0F}) {
    const Colour colour = halo > 0 ? ui.colours().paper : ui.colours().ink;
    const float half = ui.px(1) + halo;
    const auto line = [&](Box box) { fill(box.inset(-half, -half), colour); };
    line({from.x, std::round(from.y), trunk_x - from.x, 0});
    line({trunk_x, std::round(top), 0, std::round(bottom) - std::round(top)});
    for (const float end_y : ends_y) {
      const float y = std::round(end_y);
      line({from.x + head, y, trunk_x - from.x - head, 0});
      ImGui::GetWindowDrawList()->AddTriangleFilled(
          {from.x - 2 * halo, y}, {from.x + head + halo, y - head / 2 - 2 * halo},
          {from.x + head + halo, y + head / 2 + 2 * halo}, colour);
    }
  }
}

Strings span_lines(const Spans& spans, const SpanBox& box, bool are_steps) {
  if (box.count > 1) {
    return {grouped(static_cast<int64_t>(box.count)) + (are_steps ? " steps" : " phases"),
            range_text(box.range), "Zoom in to tell them apart."};
  }
  Strings lines = {spans.name_of(box.first), range_text(box.range)};
  if (const double work = spans.list[box.first].work; work > 0)
    lines.push_back("Work: " + amount_text(work));
  return lines;
}

}  // namespace

bool draw_name_in(const Ui& ui, Box frame, Box lane, const std::string& name) {
  const Palette& colours = ui.colours();
  return draw_tag(ui, visible_part(frame, lane).inset(ui.px(3), 1), name,
                  faded(colours.paper, ui.is_dark() ? 0.85F : 0.7F), colours.ink);
}

Box box_of(Range range, Box lane, const TimeAxis& axis) {
  const float from_x = std::floor(axis.x_of(range.from_ns));
  return lane.between(from_x, std::max(std::round(axis.x_of(range.to_ns)), from_x + 1));
}

std::optional<ThreadCall> draw_calls(const PaneView& view, const ShownRow& shown,
                                     const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const auto& chosen = view.pane().call;
  const bool has_mouse = is_hovered(shown.lane);
  const float mouse_x = ImGui::GetMousePos().x;
  std::optional<ThreadCall> hovered;
  float nearest = ui.px(4);
  // Over most of a run, marks without names would only hide the colours.
  const bool is_zoomed = 4 * (axis.to_ns - axis.from_ns) < static_cast<double>(view.run().wall_ns);
  for (const Call& call : shown.calls) {
    const Box box = box_of({call.start_ns, call.end_ns}, shown.lane, axis);
    if (box.width < ui.px(2) && is_zoomed) {
      const float side = ui.px(3);
      ImGui::GetWindowDrawList()->AddTriangleFilled({box.x - side, box.y},
                                                    {box.x + side + 1, box.y},
                                                    {box.x + 0.5F, box.y + 2 * side}, colours.ink);
    }
    bool is_named = false;
    if (box.width >= ui.px(40)) {
      const std::string name = call_name(view.run(), call);
      const auto tag = [&](const std::string& text) {
        return draw_name_in(ui, box, shown.lane, text);
      };
      is_named = tag(name) || (name.starts_with("MPI_") && tag(name.substr(4)));
    }
    if (is_named || (is_zoomed && box.width >= ui.px(12))) outline(box, faded(rgb(0), 0.45F));
    const float away = std::max({box.x - mouse_x, mouse_x + 1 - box.right(), 0.0F});
    if (!has_mouse || away >= nearest) continue;
    nearest = away;
    hovered = {shown.row->caller, call};
  }
  for (const auto& each : {hovered, chosen}) {
    if (!each || each->thread != shown.row->caller) continue;
    const Box box = box_of({each->call.start_ns, each->call.end_ns}, shown.lane, axis);
    outline(box.inset(-ui.px(1), 0), colours.ink, ui.px(2));
  }
  return hovered;
}

void draw_arrival(const Ui& ui, float at_x, std::optional<float> from_y,
                  const std::vector<float>& ends_y, const std::string& text, Box area) {
  const Palette& colours = ui.colours();
  const float x = std::round(at_x);
  if (x < area.x || x > area.right()) return;
  const float edge = ui.px(9);
  const float wanted_y = from_y.value_or(area.y - 1);
  const ImVec2 from{
      x, std::clamp(wanted_y, area.y + edge, std::max(area.bottom(), area.y + 2 * edge) - edge)};
  draw_branches(ui, from, ends_y);
  ImGui::GetWindowDrawList()->AddCircleFilled(from, ui.px(5), colours.paper);
  ImGui::GetWindowDrawList()->AddCircleFilled(from, ui.px(4), colours.ink);
  const char* where = !from_y                    ? ""
                      : wanted_y < area.y        ? " ↑"
                      : wanted_y > area.bottom() ? " ↓"
                                                 : "";
  const std::string tag = text + where;
  const float width = ui.width_of(tag, Font::Small) + ui.px(8);
  const float left = x - edge - width >= area.x ? x - edge - width : x + ui.px(32);
  draw_tag(ui, {left, from.y - edge, width, 2 * edge}, tag, colours.ink, colours.paper);
}

void draw_arrows(const PaneView& view, const ThreadCall& chosen, std::optional<float> late_y,
                 const std::vector<ShownRow>& rows, Box area, const TimeAxis& axis) {
  const int64_t arrival_ns = chosen.call.start_ns + chosen.call.waited_ns;
  std::vector<float> ends_y;
  for (const ShownRow& shown : rows) {
    const bool waits =
        shown.row->caller == chosen.thread ||
        std::ranges::any_of(shown.calls, [&](const Call& call) {
          return call.late == chosen.call.late && call.start_ns + call.waited_ns == arrival_ns;
        });
    if (waits) ends_y.push_back(shown.lane.middle_y());
  }
  draw_arrival(view.ui, axis.x_of(arrival_ns), late_y, ends_y,
               view.run().name_of_process(chosen.call.late) + " arrives", area);
}

void draw_marks(const PaneView& view, const ShownRow& shown, const TimeAxis& axis) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const auto spans = view.pane().spans(shown.row->id, shown.row->depth);
  if (!spans) return;
  const bool are_steps = shown.row->depth == kStepsDepth;
  for (const SpanBox& each : span_boxes(*spans, axis, ui.px(4))) {
    Box box = box_of(each.range, shown.lane, axis);
    if (box.width > 2) box.take_right(1);
    const size_t shade = each.count > 1 ? 0
                         : are_steps    ? each.first % 2
                                        : spans->list[each.first].name % 3;
    fill(box, each.count > 1 ? colours.rule
                             : blend(colours.chosen, colours.accent,
                                     0.1F + 0.14F * static_cast<float>(shade)));
    const Strings lines =
        box.width >= ui.px(24) || is_hovered(box) ? span_lines(*spans, each, are_steps) : Strings();
    const Box room = visible_part(box, shown.lane).inset(ui.px(3), 0);
    // The start of a name still tells something, and the start of a number does not.
    const bool may_cut = !are_steps && each.count == 1 && room.width >= ui.px(40);
    if (!lines.empty() && (may_cut || ui.width_of(lines[0], Font::Small) <= room.width))
      ui.text(room, lines[0], colours.ink, Font::Small);
    if (is_hovered(box)) ui.tooltip(lines);
    if (is_clicked(box)) view.session.choose_range(each.range);
  }
}

}  // namespace perfwrap::gui
