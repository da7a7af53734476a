// How many steps a job has taken by each moment.
#pragma once

#include "analyzer/ingest/wait_events.h"

namespace perfwrap::model {

class StepCurve {
 public:
  struct Point {
    int64_t time_ns = 0;
    double steps = 0;
  };

  StepCurve() = default;
  // So many steps came in each span, evenly. They may be in any order.
  explicit StepCurve(std::vector<std::pair<TimeSpan, double>> pieces);

  // Leaves out the few steps that stand apart at either end: those set the job up, or shut it down.
  void trim();

  [[nodiscard]] TimeSpan span() const;
  // From the first to the last, and so one less than their number.
  [[nodiscard]] double steps() const { return steps_in(span()); }
  [[nodiscard]] double steps_in(TimeSpan span) const { return at(span.end_ns) - at(span.start_ns); }
  // Over the part of the span that the steps reach. Nothing if there is none.
  [[nodiscard]] std::optional<double> per_s(TimeSpan span) const;
  // The same for equal parts of the whole.
  [[nodiscard]] std::vector<double> rates(int parts) const;
  // When this many had followed the first.
  [[nodiscard]] int64_t time_of(double steps) const;
  // The times in which the steps stood still for far longer than one takes around then.
  [[nodiscard]] std::vector<TimeSpan> stalls() const;

 private:
  [[nodiscard]] double at(int64_t time_ns) const;
  void trim_odd_steps();
  void keep(TimeSpan span);

  std::vector<Point> points_;  // in order of both, with straight lines between them
};

}  // namespace perfwrap::model
