// Which part of the run is shown, and where on the screen a time lies.
#pragma once

#include "gui/model/run.h"

namespace perfwrap::gui {

struct TimeAxis {
  double from_ns = 0, to_ns = 1;
  float left = 0;
  int width = 1;  // in pixels

  [[nodiscard]] double ns_per_pixel() const { return (to_ns - from_ns) / width; }
  [[nodiscard]] double time_at(float x) const { return from_ns + (x - left) * ns_per_pixel(); }
  // Stops a little outside the axis, where a float is still exact.
  [[nodiscard]] float x_of(int64_t time_ns) const;
  // The pixel's own, or at least one nanosecond.
  [[nodiscard]] Range pixel_at(float x) const;
};

// It never leaves the run, and never shows less than a moment.
class TimeView {
 public:
  explicit TimeView(int64_t wall_ns = 1);

  void fit() { show(0, limit_ns_); }
  // With a margin on both sides.
  void fit(Range range, double margin = 0.05);
  // A factor above 1 shows less. `anchor` is the share of the width at which the time stays.
  void zoom(double factor, double anchor);
  // By a share of the width.
  void pan(double share);
  void centre_on(double time_ns) { pan((time_ns - (from_ns_ + to_ns_) / 2) / length_ns()); }

  [[nodiscard]] TimeAxis axis(float left, int width) const;
  [[nodiscard]] Range range() const;
  [[nodiscard]] double length_ns() const { return to_ns_ - from_ns_; }
  [[nodiscard]] int64_t limit_ns() const { return static_cast<int64_t>(limit_ns_); }
  [[nodiscard]] bool is_whole() const { return length_ns() >= limit_ns_; }

 private:
  void show(double from_ns, double length_ns);

  double limit_ns_, from_ns_ = 0, to_ns_;
};

struct Ticks {
  struct Tick {
    int64_t time_ns = 0;
    std::string label;
  };
  std::vector<Tick> list;
  std::string origin;  // if the labels count from a time other than 0
};
// Round times, at least `least_gap` pixels apart.
Ticks ticks_of(const TimeAxis& axis, float least_gap);

// Four digits: "812 ns", "1.250 ms", "3.200 s", "9 min 40.1 s".
std::string length_text(double length_ns);
// In seconds, with the digits that tell apart times `precision_ns` from each other.
std::string instant_text(int64_t time_ns, double precision_ns);
// "1.20 s to 3.45 s (2.250 s)"
std::string range_text(Range range);

}  // namespace perfwrap::gui
