// What is drawn over the lanes once they are zoomed in: calls, arrows, phases and steps.
#pragma once

#include "gui/views/views.h"

namespace perfwrap::gui {

// A row that is on the screen.
struct ShownRow {
  const Row* row = nullptr;
  Box lane;
  Calls calls;
};

// Returns the one under the mouse.
std::optional<ThreadCall> draw_calls(const PaneView& view, const ShownRow& shown,
                                     const TimeAxis& axis);
// From the rank that this call waited for, to all on the screen that waited for the same moment.
// `late_y` is the middle of that rank's row, which may lie outside `area`.
void draw_arrows(const PaneView& view, const ThreadCall& chosen, std::optional<float> late_y,
                 const std::vector<ShownRow>& rows, Box area, const TimeAxis& axis);
// A click selects the span's time.
void draw_marks(const PaneView& view, const ShownRow& shown, const TimeAxis& axis);

}  // namespace perfwrap::gui
