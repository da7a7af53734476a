// The parts of the window. Each draws itself into a box, and acts on the mouse there.
#pragma once

#include "gui/model/session.h"
#include "gui/model/topology.h"
#include "gui/views/ui.h"

namespace perfwrap::gui {

inline constexpr const char* kNoPathNotice = "This run has no critical path";

// What the views remember of one run.
struct PaneState {
  std::vector<CpuRow> cpu_rows;
  std::map<int, Latest<NodeLoad>> loads;
  Latest<Summary> summary;
  Latest<Flame> flame, callers;
  Latest<std::vector<Curve>> curves;
  // The selection that each view last scrolled to.
  int64_t cpus_selection = -1, map_selection = -1;
  std::string open_finding;
  Order order = Order::Natural;  // of the lanes when they were last drawn
};

// What they remember until other runs are opened.
struct ViewState {
  int64_t generation = 0, revision = 0;  // the session's
  std::array<PaneState, 2> panes;
  bool shows_details = true, shows_curves = true, shows_code = false, shows_callers = false;
  float details_height = 190;  // on an ordinary screen
  db::TreeTime code_time = db::TreeTime::Cpu;
  std::optional<Flame::Node> flame_root;
  std::set<size_t> toggled_callers;  // the rows that were opened or closed
  Matrix::Measure measure = Matrix::kWaited;
  bool shows_help = false, wants_search = false, wants_copy = false;
  double anchor = 0.5;  // the share of the time axis at which the mouse is
  int64_t drag_from_ns = 0;
  bool drag_selects = false;
  std::string shown_problem;
  const Finding* shown_finding = nullptr;  // that the sidebar last scrolled to
};

struct View {
  Ui& ui;
  Session& session;
  ViewState& state;
};

// One run's share of the window.
struct PaneView : View {
  size_t index;

  [[nodiscard]] Pane& pane() const { return *session.panes[index]; }
  [[nodiscard]] const Run& run() const { return pane().run(); }
  [[nodiscard]] PaneState& own() const { return state.panes[index]; }
  [[nodiscard]] Range range() const { return session.range_in(pane()); }
  // With Ctrl, it adds to the selection.
  void select(std::span<const int> threads) const;
  // For the selected range. The last one, while that is being loaded.
  [[nodiscard]] const NodeLoad* load(int node) const {
    return own().loads[node].update(pane().load(node, range()));
  }
  [[nodiscard]] Latest<Flame>& code() const {
    return state.shows_callers ? own().callers : own().flame;
  }
  [[nodiscard]] const Flame* call_tree() const {
    return code().update(pane().flame(
        range(), state.code_time,
        state.shows_callers ? db::TreeOrder::FromInnermost : db::TreeOrder::FromCallers));
  }
  // kNone unless some of the workers are selected.
  [[nodiscard]] int selected_node() const;
};

// The whole window, between ImGui::NewFrame() and ImGui::Render(). Returns whether it had all that
// it wanted to show.
bool draw_screen(const View& view);

void handle_keys(const View& view);
void draw_help(const View& view, Box over);
void draw_toolbar(const View& view, Box box);
void draw_sidebar(const View& view, Box box);
// The selection's ledger, MPI calls and flame graph. Takes its room from the bottom of the box.
void draw_details(const View& view, Box& box);
// Takes its room from the top.
void draw_waterfall(const View& view, Box& box);

// The boxes of these reach from the labels on the left of the axis to the scroll bar.
void draw_lanes(const PaneView& view, Box box, const TimeAxis& axis);
void draw_cpus(const PaneView& view, Box box, const TimeAxis& axis);
// Takes its room from the bottom.
void draw_curves(const PaneView& view, Box& box, const TimeAxis& axis);

void draw_placement(const PaneView& view, Box box);
void draw_ranks(const PaneView& view, Box box);
void draw_roles(const PaneView& view, Box box);
void draw_mpi_table(const PaneView& view, const Summary& summary, Box box);
void draw_flame(const PaneView& view, const Flame& flame, Box box, Colour tint);
void draw_callers(const PaneView& view, const Flame& tree, Box box, Colour tint);

// What the colours of the tab mean. Takes its room from the bottom.
void draw_legend(const View& view, Box& box);
// One line for each state, at Dear ImGui's cursor.
void draw_ledger(const Ui& ui, const Summary& summary, float width = 0);
inline Colour colour_of(const CoreUse& use, const Palette& colours) {
  return use.is_crowded ? colours.warning : use.is_used ? colours.ink : colours.soft;
}
void cpu_tooltip(const PaneView& view, int node, const Run::Cpu& cpu, Range range);

}  // namespace perfwrap::gui
