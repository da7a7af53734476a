// The keyboard, and the help that lists what it and the mouse do.
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 23> kHelp = {{
    {"Wheel, or W and S", "Zoom at the mouse"},
    {"Drag, or A and D", "Move along the time"},
    {"Shift+wheel, ↑ ↓, PgUp PgDn", "Scroll the lanes"},
    {"F", "Fit the selection, then the whole run"},
    {"", ""},
    {"Shift+drag, or right drag", "Select a range of time"},
    {"Click, Ctrl+click", "Select a worker, call or wait; add a worker"},
    {"/", "Search. Commas part several names"},
    {"Esc", "Take back one selection"},
    {"Ctrl+C", "Copy the selection's figures"},
    {"", ""},
    {"J", "Jump to who ended the selected wait"},
    {"P", "Show or hide the critical path"},
    {"[ and ]", "Follow the critical path back and on"},
    {"N", "Select the next finding"},
    {"C", "Copy the selected finding's fix"},
    {"1 to 5", "Timeline, by CPU, placement, ranks, roles"},
    {"O", "Sort the lanes in the next order"},
    {"T", "Light or dark"},
    {"Ctrl+plus, Ctrl+minus", "Larger or smaller text"},
    {"Drop a run's folder, or two", "Open it, or compare them"},
    {"?", "This help"},
    {"Ctrl+Q", "Quit"},
}};

// A tap is one step, and a key that stays down goes on smoothly.
double steps_of(Ui& ui, int key) {
  constexpr float kDelayS = 0.12F, kStepsPerSecond = 10, kLongestFrameS = 0.1F;
  const ImGuiIO& io = ImGui::GetIO();
  if (!io.KeysDown[key]) return 0;
  ui.redraw_in(0);
  if (ImGui::IsKeyPressed(key, false)) return 1;
  return io.KeysDownDuration[key] < kDelayS
             ? 0
             : kStepsPerSecond * std::min(io.DeltaTime, kLongestFrameS);
}

void move_view(const View& view) {
  constexpr double kZoomPerStep = 1.3, kPanPerStep = 0.1;
  Ui& ui = view.ui;
  // GLFW names letter keys by their place on a US keyboard, so these four lie together on any.
  const double in = steps_of(ui, 'W') - steps_of(ui, 'S');
  const double on = steps_of(ui, 'D') + steps_of(ui, ImGui::GetKeyIndex(ImGuiKey_RightArrow)) -
                    steps_of(ui, 'A') - steps_of(ui, ImGui::GetKeyIndex(ImGuiKey_LeftArrow));
  if (in != 0) view.session.view.zoom(std::pow(kZoomPerStep, in), view.state.anchor);
  if (on != 0) view.session.view.pan(kPanPerStep * on);
}

void handle_letter(const View& view, int letter) {
  Session& session = view.session;
  if (letter >= '1' && letter < '1' + std::ssize(kTabNames))
    session.tab = static_cast<Tab>(letter - '1');
  switch (letter) {
    case 'f':
      return session.fit();
    case 'n':
      return session.choose_next_finding();
    case 'j':
      if (!session.go_to_waker()) view.ui.notify("Select a wait whose waker is known");
      return;
    case 'p':
      if (!session.toggle_path()) view.ui.notify(kNoPathNotice);
      return;
    case '[':
    case ']':
      if (!session.follow_path(letter == ']')) view.ui.notify(kNoPathNotice);
      return;
    case 't':
      return view.ui.set_dark(!view.ui.is_dark());
    case 'o':
      session.options.order =
          static_cast<Order>((static_cast<size_t>(session.options.order) + 1) % kOrderNames.size());
      return view.ui.notify(kOrderNames[static_cast<size_t>(session.options.order)]);
    case 'c':
      if (const Finding* finding = session.chosen_finding())
        return view.ui.copy(fix_to_copy(finding->fix), "the fix");
      return view.ui.notify("No finding is selected");
    case '/':
      session.tab = Tab::Timeline;
      view.state.wants_search = true;
      return;
    case '?':
      view.state.shows_help = !view.state.shows_help;
      return;
    default:
      return;
  }
}

}  // namespace

void handle_keys(const View& view) {
  const ImGuiIO& io = ImGui::GetIO();
  if (io.WantTextInput || ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup)) return;
  if (io.KeyCtrl) {
    if (ImGui::IsKeyPressed(ImGui::GetKeyIndex(ImGuiKey_C), false)) view.state.wants_copy = true;
    return;
  }
  move_view(view);
  for (const ImWchar letter : io.InputQueueCharacters)
    handle_letter(view, letter < 128 ? tolower(letter) : 0);
  if (ImGui::IsKeyPressed(ImGui::GetKeyIndex(ImGuiKey_Escape), false) &&
      !std::exchange(view.state.shows_help, false))
    view.session.unchoose();
}

void draw_help(const View& view, Box over) {
  const Ui& ui = view.ui;
  ImGui::SetNextWindowPos({over.x + over.width / 2, over.middle_y()}, ImGuiCond_Always,
                          {0.5F, 0.5F});
  ImGui::SetNextWindowSizeConstraints({0, 0}, {over.width, over.height});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {ui.px(22), ui.px(16)});
  ImGui::PushStyleColor(ImGuiCol_Border, ui.colours().soft);
  ImGui::Begin(
      "help", nullptr,
      ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_AlwaysAutoResize);
  Box title = ui.next_row(26, 590);
  const float title_width = title.width;
  if (ui.button(title, "Close", Look::Framed, Align::Right)) view.state.shows_help = false;
  ui.text(title, "Reading the timeline", ui.colours().ink, Font::Large);
  ui.paragraph(
      "Time runs to the right. Each column of a lane is filled with the share of that moment spent "
      "in each state, so a lane that is all green only worked. Zoomed in, a frame is one wait or "
      "MPI "
      "call, and a small triangle is a call too short to draw. These, phases and steps have exact "
      "times; the other states are averages between two samples.",
      ui.colours().ink, Font::Regular, title_width);
  ImGui::Spacing();
  for (const auto& [keys, effect] : kHelp) {
    Box row = ui.next_row(*keys != 0 ? 16 : 4, 590);
    ui.text(row.take_left(ui.px(260)), keys, ui.colours().ink, Font::Bold);
    ui.text(row, effect, ui.colours().ink);
  }
  ImGui::End();
  ImGui::PopStyleColor();
  ImGui::PopStyleVar();
}

}  // namespace perfwrap::gui
