// What all that lies along the time axis shares: the axis itself, zoom, pan and the selected range.
#pragma once

#include "gui/views/views.h"

namespace perfwrap::gui {

// The part of the row that lies under the axis.
inline Box along(const TimeAxis& axis, Box row) {
  return row.between(axis.left, axis.left + static_cast<float>(axis.width));
}

// The part on its right, up to the scroll bar.
inline Box beside(const Ui& ui, const TimeAxis& axis, Box row) {
  return row.between(along(axis, row).right() + ui.px(8), row.right() - ui.px(12));
}

// The whole run in small, and the times under it. Takes its room from the top.
void draw_time_axis(const View& view, Box& box, const TimeAxis& axis);

// The wheel zooms. A drag pans or, with Shift or the right button, selects a range.
void handle_time_gestures(const View& view, Box area, const TimeAxis& axis,
                          bool always_selects = false);
// The same in a Scroller of lanes. A drag scrolls it, and the wheel beside the axis or with Shift.
void handle_lane_gestures(const View& view, Box box, const TimeAxis& axis);

// Dims what lies outside the selected range.
void draw_range(const View& view, Box area, const TimeAxis& axis);
// Marks the parts of a lane that are still being loaded, or could not be.
void draw_gaps(const PaneView& view, Box lane, const TimeAxis& axis,
               const std::vector<Range>& gaps);

}  // namespace perfwrap::gui
