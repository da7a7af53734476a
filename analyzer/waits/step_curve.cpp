#include "analyzer/waits/step_curve.h"

#include <cmath>

#include "base/clock.h"
#include "base/median.h"

namespace perfwrap::model {
namespace {

// A stall lasts as long as so many steps. Steps of random length hardly ever do.
constexpr double kStepsInStall = 8;
// The usual length is that of so many points around.
constexpr size_t kNeighbours = 32;

}  // namespace

StepCurve::StepCurve(std::vector<std::pair<TimeSpan, double>> pieces) {
  std::ranges::stable_sort(pieces, {}, [](const auto& each) { return each.first.end_ns; });
  for (const auto& [span, steps] : pieces) {
    if (!(steps > 0)) continue;
    const Point last = points_.empty() ? Point{INT64_MIN} : points_.back();
    if (span.length_ns() > 0 && span.start_ns > last.time_ns)
      points_.push_back({span.start_ns, last.steps});
    if (span.end_ns > last.time_ns) points_.push_back({span.end_ns, last.steps});
    points_.back().steps += steps;
  }
}

TimeSpan StepCurve::span() const {
  return points_.empty() ? TimeSpan{} : TimeSpan{points_.front().time_ns, points_.back().time_ns};
}

double StepCurve::at(int64_t time_ns) const {
  if (points_.empty()) return 0;
  const auto next = std::ranges::upper_bound(points_, time_ns, {}, &Point::time_ns);
  if (next == points_.begin()) return next->steps;
  if (next == points_.end()) return points_.back().steps;
  return std::lerp(
      next[-1].steps, next->steps,
      to_seconds(time_ns - next[-1].time_ns) / to_seconds(next->time_ns - next[-1].time_ns));
}

int64_t StepCurve::time_of(double steps) const {
  steps += points_.front().steps;
  const auto next = std::ranges::lower_bound(points_, steps, {}, &Point::steps);
  if (next == points_.begin()) return next->time_ns;
  if (next == points_.end()) return points_.back().time_ns;
  return next[-1].time_ns + std::llround(static_cast<double>(next->time_ns - next[-1].time_ns) *
                                         (steps - next[-1].steps) / (next->steps - next[-1].steps));
}

std::optional<double> StepCurve::per_s(TimeSpan span) const {
  span = {std::max(span.start_ns, this->span().start_ns),
          std::min(span.end_ns, this->span().end_ns)};
  if (span.length_ns() <= 0) return std::nullopt;
  return steps_in(span) / to_seconds(span.length_ns());
}

std::vector<double> StepCurve::rates(int parts) const {
  std::vector<double> all;
  const TimeSpan whole = span();
  const int64_t part_ns = whole.length_ns() / parts;
  for (int64_t part = 0; part < parts; ++part)
    all.push_back(per_s({whole.start_ns + part * part_ns, whole.start_ns + (part + 1) * part_ns})
                      .value_or(0));
  return all;
}

std::vector<TimeSpan> StepCurve::stalls() const {
  std::vector<TimeSpan> found;
  for (size_t first = 1; first < points_.size(); first += kNeighbours) {
    std::vector<double> steps_ns;
    for (size_t at = std::max(first, kNeighbours + 1) - kNeighbours;
         at < std::min(first + 2 * kNeighbours, points_.size()); ++at) {
      if (const double steps = points_[at].steps - points_[at - 1].steps; steps > 0)
        steps_ns.push_back(static_cast<double>(points_[at].time_ns - points_[at - 1].time_ns) /
                           steps);
    }
    const double usual_ns = steps_ns.empty() ? INFINITY : median_of(steps_ns);
    for (size_t at = first; at < std::min(first + kNeighbours, points_.size()); ++at) {
      const TimeSpan span{points_[at - 1].time_ns, points_[at].time_ns};
      const double steps = std::max(points_[at].steps - points_[at - 1].steps, 1.0);
      if (static_cast<double>(span.length_ns()) <= kStepsInStall * usual_ns * steps) continue;
      if (found.empty() || found.back().end_ns != span.start_ns) found.push_back(span);
      found.back().end_ns = span.end_ns;
    }
  }
  return found;
}

void StepCurve::trim() {
  std::vector<TimeSpan> runs = {span()};
  for (const TimeSpan& stall : stalls()) {
    runs.back().end_ns = stall.start_ns;
    runs.push_back({stall.end_ns, span().end_ns});
  }
  // The run that the middle step is in tells how long those of the main loop are.
  const int64_t middle_ns = points_.empty() ? 0 : time_of(steps() / 2);
  const TimeSpan usual =
      *std::ranges::lower_bound(runs.begin(), runs.end() - 1, middle_ns, {}, &TimeSpan::end_ns);
  const auto is_of_loop = [&](TimeSpan run) {
    return kStepsInStall * steps_in(run) >=
           std::min(steps_in(usual), 4 * kStepsInStall * kStepsInStall);
  };
  keep({std::ranges::find_if(runs, is_of_loop)->start_ns,
        std::find_if(runs.rbegin(), runs.rend(), is_of_loop)->end_ns});
  trim_odd_steps();
}

// Where steps are few, a single false one at either end shows in the pace.
void StepCurve::trim_odd_steps() {
  constexpr double kFewSteps = 200, kMargin = 1.25;
  if (steps() > kFewSteps) return;
  const auto count = static_cast<int>(steps());
  const int most = std::min(count / 8, 3);
  if (most == 0) return;
  std::vector<double> lengths_ns(count);
  for (int at = 0; at < count; ++at)
    lengths_ns[at] = static_cast<double>(time_of(at + 1) - time_of(at));
  const auto [least_ns, most_ns] =
      std::ranges::minmax(std::span(lengths_ns).subspan(most, count - 2 * most));
  const auto is_odd = [&, low = least_ns, high = most_ns](int at) {
    return kMargin * lengths_ns[at] < low || lengths_ns[at] > kMargin * high;
  };
  TimeSpan kept = span();
  for (int at = 0; at < most; ++at) {
    if (is_odd(at)) kept.start_ns = time_of(at + 1);
    if (is_odd(count - 1 - at)) kept.end_ns = time_of(count - 1 - at);
  }
  keep(kept);
}

void StepCurve::keep(TimeSpan span) {
  std::erase_if(points_, [&](const Point& each) {
    return each.time_ns < span.start_ns || each.time_ns > span.end_ns;
  });
  while (points_.size() > 2 && points_.back().steps == points_.end()[-2].steps) points_.pop_back();
  if (points_.size() > 2 && points_[0].steps == points_[1].steps) points_.erase(points_.begin());
}

}  // namespace perfwrap::model
