// The panel under the timeline: what is selected, and its ledger beside its calls or its code.
#include "base/figures.h"
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

// Of the selected call, wait or link of the critical path.
void draw_event_line(const PaneView& view, const Strings& lines, Box row) {
  const Ui& ui = view.ui;
  fill(row, ui.colours().chosen);
  row = row.inset(ui.px(12), ui.px(3));
  const std::optional<ThreadCall>& call = view.pane().call;
  const int late = call ? view.run().late_thread(call->call) : kNone;
  if (late != kNone &&
      ui.button(row, "Show " + view.run().name_of_thread(late), Look::Framed, Align::Right)) {
    view.session.search.clear();
    view.session.tab = Tab::Timeline;
    view.pane().reveal(late);
  }
  if (view.pane().wait != nullptr && view.pane().wait->waker != kNone &&
      ui.button(row, "Go to the waker", Look::Framed, Align::Right))
    view.session.go_to_waker();
  if (view.pane().path_link) {
    if (ui.button(row, "→", Look::Framed, Align::Right)) view.session.follow_path(true);
    if (ui.button(row, "←", Look::Framed, Align::Right)) view.session.follow_path(false);
  }
  if (is_hovered(row)) ui.tooltip(lines);
  ui.take_text(row, lines[0], ui.colours().ink, Font::Bold);
  // As many of the rest as fit whole. The tooltip has them all.
  Strings texts;
  for (auto end = lines.end(); end > lines.begin() + 1; --end)
    texts.push_back(join({lines.begin() + 1, end}, "  ·  "));
  ui.text(row, ui.fitting(texts, row.width), ui.colours().ink);
}

void draw_details_title(const PaneView& view, Box row) {
  const Ui& ui = view.ui;
  Session& session = view.session;
  ViewState& state = view.state;
  fill(row, ui.colours().panel);
  row = row.inset(ui.px(12), ui.px(4));
  if (ui.button(row, state.shows_details ? "Hide" : "Details", Look::Plain, Align::Right))
    state.shows_details = !state.shows_details;
  if (ui.button(row, "Copy", Look::Plain, Align::Right)) state.wants_copy = true;
  if ((session.range || view.pane().has_selected_some()) &&
      ui.button(row, "Clear", Look::Plain, Align::Right)) {
    session.range.reset();
    view.pane().select({});
  }
  ui.take_text(row, run_prefix(session, view.index) + view.pane().selected_text(), ui.colours().ink,
               Font::Bold);
  ui.take_text(row, session.range ? range_text(*session.range) : "the whole run", ui.colours().ink);
  constexpr std::string_view kHint =
      "The wheel zooms, a drag moves, and Shift+drag selects a range.";
  if (session.has_time_axis() && !session.range &&
      ui.width_of(kHint, Font::Small) + ui.px(20) <= row.width)
    ui.text(row, kHint, ui.colours().soft, Font::Small, Align::Centre);
}

void draw_splitter(const View& view, Box edge, float most) {
  fill(Box(edge).take_bottom(1), view.ui.colours().rule);
  if (!view.state.shows_details || !drag_area("splitter", edge, ImGuiButtonFlags_MouseButtonLeft))
    return;
  if (ImGui::IsItemHovered() || ImGui::IsItemActive())
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeNS);
  if (!ImGui::IsItemActive()) return;
  const float unit = view.ui.px(100) / 100;
  float& height = view.state.details_height;
  height = std::max(std::min(height - ImGui::GetIO().MouseDelta.y / unit, most / unit), 80.0F);
}

void draw_choices(const PaneView& view, Box row) {
  const Ui& ui = view.ui;
  ViewState& state = view.state;
  const bool has_mpi = !view.run().places.empty();
  state.shows_code = state.shows_code || !has_mpi;
  const bool is_roomy = row.width >= ui.px(has_mpi ? 560 : 470);
  if (has_mpi &&
      ui.button(row, is_roomy ? "MPI calls" : "MPI", state.shows_code ? Look::Plain : Look::On))
    state.shows_code = false;
  for (const auto& [time, label] :
       {std::pair{db::TreeTime::Cpu, is_roomy ? "Code on a CPU" : "CPU"},
        {db::TreeTime::Blocked, is_roomy ? "Code that waited" : "Waited"},
        {db::TreeTime::Wall, is_roomy ? "All its time" : "All"}}) {
    if (!ui.button(row, label,
                   state.shows_code && state.code_time == time ? Look::On : Look::Plain))
      continue;
    state.shows_code = true;
    state.code_time = time;
  }
  if (!state.shows_code) return;
  row.take_right(ui.px(14));
  if (ui.button(row, "Callers", state.shows_callers ? Look::On : Look::Framed, Align::Right))
    state.shows_callers = !state.shows_callers;
  if (const Flame* tree = view.call_tree(); tree != nullptr && tree->samples > 0) {
    const std::string text = count_text(tree->samples, "sample");
    row.take_right(ui.px(8));
    if (ui.width_of(text, Font::Small) <= row.width)
      ui.text(row, text, ui.colours().soft, Font::Small, Align::Right);
  }
}

void draw_code(const PaneView& view, Box box) {
  const Palette& colours = view.ui.colours();
  const Flame* tree = view.call_tree();
  if (tree == nullptr || tree->nodes.empty()) {
    return view.ui.placeholder(
        box, view.code().is_fresh() ? "No stack was sampled in this selection." : "loading…");
  }
  const bool has_waited = view.state.code_time == db::TreeTime::Blocked;
  const Colour tint = colours.bands[has_waited ? model::kWaitingBand : model::kWorkingBand];
  (view.state.shows_callers ? draw_callers : draw_flame)(view, *tree, box, tint);
  if (view.code().is_fresh()) return;
  ImGui::GetForegroundDrawList()->AddRectFilled({box.x, box.y}, {box.right(), box.bottom()},
                                                faded(colours.paper, 0.6F));
}

}  // namespace

void draw_details(const View& all, Box& box) {
  const PaneView view{all, all.session.active};
  const Ui& ui = view.ui;
  const float most = std::max(box.height - ui.px(300), ui.px(80));
  Box body = box.take_bottom(
      view.state.shows_details ? std::min(ui.px(view.state.details_height), most) : 0);
  // The event's line comes out of the panel, so that the lanes stay where they were clicked.
  const Strings event = view.pane().event_lines();
  const float event_height = event.empty() ? 0 : ui.px(30);
  box.height += body.take_top(event_height).height;
  draw_details_title(view, box.take_bottom(ui.px(32)));
  if (!event.empty()) draw_event_line(view, event, box.take_bottom(event_height));
  draw_splitter(view, box.take_bottom(ui.px(5)), most);
  if (body.height <= 0) return;

  Latest<Summary>& latest = view.own().summary;
  const Summary* summary = latest.update(view.pane().summary(view.range()));
  // While they are being replaced, the last figures are pale.
  ImGui::PushID("details");
  const auto veil = [&](Box over) {
    if (latest.is_fresh()) return;
    ImGui::GetForegroundDrawList()->AddRectFilled({over.x, over.y}, {over.right(), over.bottom()},
                                                  faded(ui.colours().paper, 0.6F));
  };
  const Box left = body.take_left(std::min(ui.px(384), std::round(body.width * 0.48F)));
  if (summary != nullptr) {
    const Scroller scroller("ledger", left, 0, ui.px(12));
    const bool is_empty = summary->account.alive_s() <= 0;
    ui.paragraph(is_empty ? "Not recorded then." : "Where the time went, summed over threads",
                 ui.colours().soft, Font::Small);
    draw_ledger(ui, *summary);
    veil(left);
  }
  fill(body.take_left(1), ui.colours().rule);
  body.take_left(ui.px(10));
  draw_choices(view, body.take_top(ui.px(34)).inset(0, ui.px(5)));
  if (view.state.shows_code) {
    draw_code(view, body);
  } else if (summary != nullptr) {
    draw_mpi_table(view, *summary, body);
    veil(body);
  }
  ImGui::PopID();
}

}  // namespace perfwrap::gui
