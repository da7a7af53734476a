// What is drawn over the lanes: calls, waits, arrows, the critical path, phases and steps.
#pragma once

#include "gui/views/views.h"

namespace perfwrap::gui {

// A row that is on the screen.
struct ShownRow {
  const Row* row = nullptr;
  Box lane;
  Calls calls;
};

// The deepest row that holds a thread, which may lie off the screen. Nothing if a search hides it.
using RowOfThread = std::function<std::optional<Box>(int thread)>;

// The part of the lane that the range takes, and at least one pixel.
Box box_of(Range range, Box lane, const TimeAxis& axis);
// In the part of a call's or a wait's frame that is in sight. Returns whether it fitted.
bool draw_name_in(const Ui& ui, Box frame, Box lane, const std::string& name);
// Arrows from a moment in one row to others, and `text` beside their start. `from_y` may lie
// outside `area`, and `ends_y` is sorted.
void draw_arrival(const Ui& ui, float at_x, std::optional<float> from_y,
                  const std::vector<float>& ends_y, const std::string& text, Box area);

// Returns the one under the mouse.
std::optional<ThreadCall> draw_calls(const PaneView& view, const ShownRow& shown,
                                     const TimeAxis& axis);
// From the rank that this call waited for, to all on the screen that waited for the same moment.
// `late_y` is the middle of that rank's row, which may lie outside `area`.
void draw_arrows(const PaneView& view, const ThreadCall& chosen, std::optional<float> late_y,
                 const std::vector<ShownRow>& rows, Box area, const TimeAxis& axis);
// Frames those that are wide enough, and returns the one under the mouse, or null. The row must
// have a lane.
const Run::Wait* draw_waits(const PaneView& view, const ShownRow& shown, const TimeAxis& axis);
// The wait's outline, and an arrow from the thread that ended it.
void draw_wake_up(const PaneView& view, const Run::Wait& chosen, const RowOfThread& row_of,
                  Box area, const TimeAxis& axis);
// A line from each send to its receive, once there is room for them.
void draw_messages(const PaneView& view, const RowOfThread& row_of, Box area, const TimeAxis& axis);
void draw_critical_path(const PaneView& view, const RowOfThread& row_of, Box area,
                        const TimeAxis& axis);
// A click selects the span's time.
void draw_marks(const PaneView& view, const ShownRow& shown, const TimeAxis& axis);

}  // namespace perfwrap::gui
