// What one thread did between any two moments of a burst, from the readings of its clocks. Those
// are spread evenly over the time in which it was not waiting.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

// Straight lines between points that never go down.
class Curve {
 public:
  void add(double x, double y);
  [[nodiscard]] double at(double x) const;

 private:
  std::vector<double> x_, y_;
};

class ThreadClocks {
 public:
  // `idle` is where it waited, within `life`, in order.
  ThreadClocks(const Model& model, ThreadId thread, TimeSpan life, std::span<const Wait> idle);

  [[nodiscard]] double active_s(TimeSpan span) const;
  // Without spinning, and at most the span's length.
  [[nodiscard]] double cpu_s(TimeSpan span) const;
  // Of the time that it ran or could have.
  [[nodiscard]] double gil_share(TimeSpan span) const;
  [[nodiscard]] int gil_takes(TimeSpan span) const;
  [[nodiscard]] double gil_waited_s(TimeSpan span) const { return over(gil_waited_, span); }
  // The calls before and after it, as a small number.
  [[nodiscard]] int context(TimeSpan span) const;

 private:
  [[nodiscard]] double active_at(int64_t time_ns) const;
  [[nodiscard]] double over(const Curve& curve, TimeSpan span) const;
  // The agent's samples lag by up to a tick, so those within `margin_ns` of a reading are not used.
  void read_cpu_clock(const Thread& thread, TimeSpan life, std::span<const Wait> idle,
                      int64_t margin_ns);

  std::span<const WaitEvent> events_;
  Curve active_;                                              // by time
  Curve cpu_, gil_held_, gil_waited_, gil_takes_, in_calls_;  // by active time
};

}  // namespace perfwrap::model
