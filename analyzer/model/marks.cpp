#include "analyzer/model/marks.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

using journal::MarkKind;

// A loop that begins and never ends would nest without limit.
constexpr size_t kDeepestNest = 64;

struct Open {
  int name = kNone;
  int span = kNone;  // none inside another of its name
};

struct MarkerState {
  std::vector<Open> open;
  std::optional<int64_t> last_step_ns;
};

void close_from(size_t depth, int64_t time_ns, MarkerState& state, Marks& marks) {
  for (; state.open.size() > depth; state.open.pop_back()) {
    const int span = state.open.back().span;
    if (span != kNone) marks.spans[span].end_ns = std::max(time_ns, marks.spans[span].start_ns);
  }
}

void add_phase_mark(const Mark& mark, const Marker& marker, MarkerState& state, Marks& marks) {
  const auto same = std::find_if(state.open.rbegin(), state.open.rend(),
                                 [&](const Open& each) { return each.name == mark.name; });
  const bool is_open = same != state.open.rend();
  if (mark.kind == MarkKind::End ? !is_open : state.open.size() >= kDeepestNest) {
    ++marks.unbalanced;
  } else if (mark.kind == MarkKind::End) {
    marks.unbalanced += same - state.open.rbegin();
    close_from(state.open.rend() - same - 1, mark.time_ns, state, marks);
  } else {
    state.open.push_back({mark.name, is_open ? kNone : count_of(marks.spans)});
    if (!is_open)
      marks.spans.push_back({marker, mark.name, count_of(state.open) - 1, mark.time_ns});
  }
}

}  // namespace

Marks read_marks(const Recording& recording) {
  Marks marks;
  std::map<Marker, MarkerState> states;
  for (const Mark& mark : recording.marks) {
    const Marker marker{mark.node, mark.process, mark.thread};
    MarkerState& state = states[marker];
    if (mark.kind == MarkKind::Begin || mark.kind == MarkKind::End) {
      add_phase_mark(mark, marker, state, marks);
      continue;
    }
    if (mark.kind == MarkKind::Work || mark.amount > 0)
      marks.work = marks.work.value_or(0) + mark.amount;
    if (mark.kind != MarkKind::Step) continue;
    marks.steps.push_back({marker, mark.time_ns, std::nullopt, mark.amount});
    if (state.last_step_ns) marks.steps.back().duration_ns = mark.time_ns - *state.last_step_ns;
    state.last_step_ns = mark.time_ns;
  }
  for (auto& [marker, state] : states) {
    marks.unbalanced += count_of(state.open);
    close_from(
        0, marker.thread != kNone ? recording.threads[marker.thread].end_ns() : recording.wall_ns,
        state, marks);
  }
  return marks;
}

}  // namespace perfwrap::model
