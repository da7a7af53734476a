// The bar at the top: the tabs, the search, and what the timeline shows.
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

void draw_search(const View& view, Box box) {
  Session& session = view.session;
  std::array<char, 256> text{};
  session.search.copy(text.data(), text.size() - 1);
  ImGui::SetCursorScreenPos({box.x, std::round(box.middle_y() - ImGui::GetFrameHeight() / 2)});
  ImGui::SetNextItemWidth(box.width);
  if (std::exchange(view.state.wants_search, false)) ImGui::SetKeyboardFocusHere();
  const std::string hint = view.ui.fitting({"/  worker, node, call or phase", "/  search", "/"},
                                           box.width - view.ui.px(20));
  const bool was_entered = ImGui::InputTextWithHint(
      "##search", hint.c_str(), text.data(), text.size(),
      ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
  session.search = text.data();
  if (was_entered) {
    session.run_search();
  } else if (ImGui::IsItemActive() && session.pane().filter_missed()) {
    const std::string advice =
        "No worker has this name. Enter finds the longest such call or phase.";
    ImGui::SetNextWindowPos({box.x, box.bottom() + view.ui.px(4)});
    ImGui::BeginTooltip();
    view.ui.paragraph(advice, view.ui.colours().soft, Font::Small, view.ui.px(520));
    ImGui::EndTooltip();
  }
}

void draw_row_menu(const View& view, Box& row) {
  Session& session = view.session;
  const ImVec2 under{row.x, row.bottom() + view.ui.px(4)};
  const bool is_sorted = session.options.order != Order::Natural;
  if (view.ui.button(row,
                     view.ui.fitting({"Sort and show ▾", "Sort ▾"}, row.width - view.ui.px(20)),
                     is_sorted ? Look::On : Look::Plain))
    ImGui::OpenPopup("rows");
  if (!ImGui::IsPopupOpen("rows")) return;
  ImGui::SetNextWindowPos(under);
  if (!ImGui::BeginPopup("rows")) return;
  for (size_t at = 0; at < kOrderNames.size(); ++at) {
    if (ImGui::MenuItem(kOrderNames[at], nullptr, session.options.order == static_cast<Order>(at)))
      session.options.order = static_cast<Order>(at);
  }
  ImGui::Separator();
  ImGui::MenuItem("Phases and steps", nullptr, &session.options.shows_marks);
  if (ImGui::MenuItem("Critical path", nullptr, session.shows_path) && !session.toggle_path())
    view.ui.notify(kNoPathNotice);
  ImGui::MenuItem("Memory, counters and network", nullptr, &view.state.shows_curves);
  ImGui::Separator();
  for (const bool open : {true, false}) {
    if (!ImGui::MenuItem(open ? "Unfold all nodes" : "Fold all nodes")) continue;
    for (const auto& pane : session.panes) pane->fold_all(open);
  }
  if (ImGui::IsKeyPressed(ImGui::GetKeyIndex(ImGuiKey_Escape))) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

}  // namespace

void draw_toolbar(const View& view, Box box) {
  Ui& ui = view.ui;
  Session& session = view.session;
  fill(box.take_bottom(1), ui.colours().rule);
  Box row = box.inset(ui.px(8), ui.px(6));
  constexpr decltype(kTabTitles) kBriefTitles = {"Time", "CPUs", "Map", "Ranks", "Roles"};
  const auto& titles = row.width >= ui.px(730) ? kTabTitles : kBriefTitles;
  for (size_t at = 0; at < titles.size(); ++at) {
    if (ui.button(row, titles[at], session.tab == static_cast<Tab>(at) ? Look::On : Look::Plain))
      session.tab = static_cast<Tab>(at);
  }
  if (ui.button(row, "Help", view.state.shows_help ? Look::On : Look::Plain, Align::Right))
    view.state.shows_help = !view.state.shows_help;
  const bool is_roomy = row.width > ui.px(520);
  if (is_roomy && ui.button(row, ui.is_dark() ? "Light" : "Dark", Look::Plain, Align::Right))
    ui.set_dark(!ui.is_dark());
  if (is_roomy && session.has_time_axis() && ui.button(row, "Fit", Look::Plain, Align::Right))
    session.fit();
  if (session.tab != Tab::Timeline) return;
  row.take_left(ui.px(row.width >= ui.px(200) ? 12 : 2));
  draw_search(view, row.take_left(std::clamp(row.width - ui.px(150), ui.px(40), ui.px(240))));
  row.take_left(ui.px(6));
  draw_row_menu(view, row);
}

}  // namespace perfwrap::gui
