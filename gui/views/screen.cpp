// The whole window: where each part goes.
#include "gui/views/time_axis.h"

namespace perfwrap::gui {
namespace {

void draw_pane_title(const PaneView& view, Box& box) {
  if (view.session.panes.size() == 1) return;
  const Ui& ui = view.ui;
  const Box whole = box.take_top(ui.px(22));
  const bool is_active = view.session.active == view.index;
  fill(whole, is_active ? ui.colours().chosen : ui.colours().well);
  Box row = whole.inset(ui.px(8), 0);
  ui.take_text(row, run_title(view.session, view.index), ui.colours().ink, Font::Bold);
  const db::Report::Run& run = view.run().report.run;
  ui.text(row, printable(run.workers) + (run.complete ? "" : ", partial recording"),
          ui.colours().soft);
  if (is_clicked(whole)) view.session.active = view.index;
}

void draw_along_time(const View& view, Box box) {
  const Ui& ui = view.ui;
  Session& session = view.session;
  const bool is_timeline = session.tab == Tab::Timeline;
  const bool is_roomy = box.width >= ui.px(640);
  const float left = ui.px(!is_timeline ? 124 : is_roomy ? 186 : 140);
  const float right = ui.px(!is_timeline ? (is_roomy ? 198 : 110) : is_roomy ? 136 : 20);
  const TimeAxis axis = session.view.axis(box.x + left, static_cast<int>(box.width - left - right));
  draw_time_axis(view, box, axis);
  // Each run gets height for its rows, but at least a third.
  std::vector<float> rows;
  for (const auto& pane : session.panes)
    rows.push_back(is_timeline ? static_cast<float>(pane->rows(session.options).size() + 2) : 1);
  const float first =
      rows.size() == 1 ? 1 : std::clamp(rows[0] / (rows[0] + rows[1]), 0.33F, 0.67F);
  for (size_t index = 0; index < session.panes.size(); ++index) {
    const PaneView own{view, index};
    Box part = box.take_top(index == 0 ? std::round(box.height * first) : box.height);
    if (index + 1 < session.panes.size()) part.take_bottom(ui.px(6));
    ImGui::PushID(static_cast<int>(index));
    draw_pane_title(own, part);
    if (is_timeline && view.state.shows_curves) draw_curves(own, part, axis);
    (is_timeline ? draw_lanes : draw_cpus)(own, part, axis);
    ImGui::PopID();
  }
}

void draw_side_by_side(const View& view, Box box) {
  const Tab tab = view.session.tab;
  const auto draw = tab == Tab::Placement ? draw_placement
                    : tab == Tab::Ranks   ? draw_ranks
                                          : draw_roles;
  const size_t count = view.session.panes.size();
  const float width = std::floor(box.width / static_cast<float>(count));
  for (size_t index = 0; index < count; ++index) {
    const PaneView own{view, index};
    Box part = box.take_left(width);
    if (index > 0) fill(part.take_left(1), view.ui.colours().rule);
    ImGui::PushID(static_cast<int>(index));
    draw_pane_title(own, part);
    draw(own, part);
    ImGui::PopID();
  }
}

void draw_window(const View& view, Box box) {
  const Ui& ui = view.ui;
  draw_sidebar(view, box.take_left(std::clamp(std::round(box.width / 4), ui.px(290), ui.px(420))));
  draw_toolbar(view, box.take_top(ui.px(40)));
  draw_details(view, box);
  draw_waterfall(view, box);
  draw_legend(view, box);
  (view.session.has_time_axis() ? draw_along_time : draw_side_by_side)(view, box);
}

}  // namespace

bool draw_screen(const View& view) {
  auto& [ui, session, state] = view;
  ui.begin_frame();
  session.begin_frame();
  if (state.generation != session.generation) {
    state = {.generation = session.generation};
    // Two runs need the height for their lanes.
    state.shows_details = state.shows_curves = session.panes.size() == 1;
  }
  if (std::exchange(state.revision, session.revision) != session.revision) {
    for (PaneState& pane : state.panes)
      pane = {.open_finding = pane.open_finding, .order = pane.order};
    state.flame_root.reset();
    state.shown_finding = nullptr;
  }
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  const Box whole{0, 0, size.x, size.y};
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(size);
  // The window was cleared to the paper's colour, which is faster without a graphics card.
  ImGui::Begin("perfwrap", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove |
                   ImGuiWindowFlags_NoBackground | ImGuiWindowFlags_NoScrollWithMouse |
                   ImGuiWindowFlags_NoBringToFrontOnFocus);
  // Scroll bars start anew with other runs.
  ImGui::PushID(static_cast<int>(state.generation));
  ImGui::PushClipRect({0, 0}, size, false);
  handle_keys(view);
  state.anchor = 0.5;
  draw_window(view, whole);
  ImGui::PopClipRect();
  ImGui::PopID();
  ImGui::End();
  if (state.shows_help) draw_help(view, whole);
  if (const auto text = state.wants_copy ? session.describe() : std::nullopt) {
    state.wants_copy = false;
    ui.copy(*text, "the selection's figures");
  }
  ui.draw_notice(whole);
  return session.end_frame();
}

}  // namespace perfwrap::gui
