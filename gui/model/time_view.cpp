#include "gui/model/time_view.h"

#include <fmt/core.h>

#include <cmath>

#include "base/clock.h"
#include "base/figures.h"

namespace perfwrap::gui {
namespace {

// The shortest calls take some tens of nanoseconds.
constexpr double kShortestViewNs = 500;
constexpr int64_t kMinute = 60 * kSecond, kHour = 60 * kMinute;

int64_t round_step(double least_ns) {
  for (int64_t unit = 1; unit <= kSecond; unit *= 10) {
    for (const int factor : {1, 2, 5}) {
      if (static_cast<double>(unit * factor) >= least_ns) return unit * factor;
    }
  }
  for (const int64_t step : {10 * kSecond, 30 * kSecond, kMinute, 2 * kMinute, 5 * kMinute,
                             10 * kMinute, 30 * kMinute}) {
    if (static_cast<double>(step) >= least_ns) return step;
  }
  int64_t step = kHour;
  while (static_cast<double>(step) < least_ns) step *= 2;
  return step;
}

// In the unit that suits the largest of the labels.
std::string tick_text(int64_t time_ns, int64_t step_ns, int64_t largest_ns) {
  if (time_ns == 0) return "0";
  if (step_ns >= kHour) return fmt::format("{} h", time_ns / kHour);
  if (step_ns >= kMinute && time_ns >= kHour) return duration_text(to_seconds(time_ns));
  if (step_ns >= kMinute) return fmt::format("{} min", time_ns / kMinute);
  for (const auto& [unit_ns, name] :
       {std::pair{kSecond, "s"}, {kMillisecond, "ms"}, {1000, "µs"}}) {
    if (largest_ns < unit_ns) continue;
    int digits = 0;
    for (int64_t each = step_ns; each < unit_ns; each *= 10) ++digits;
    return fmt::format("{:.{}f} {}", static_cast<double>(time_ns) / static_cast<double>(unit_ns),
                       digits, name);
  }
  return fmt::format("{} ns", time_ns);
}

}  // namespace

float TimeAxis::x_of(int64_t time_ns) const {
  constexpr double kMargin = 64;
  const double x = (static_cast<double>(time_ns) - from_ns) / ns_per_pixel();
  return left + static_cast<float>(std::clamp(x, -kMargin, width + kMargin));
}

Range TimeAxis::pixel_at(float x) const {
  const int64_t start_ns = std::llround(time_at(std::floor(x)));
  return {start_ns, std::max<int64_t>(std::llround(time_at(std::floor(x) + 1)), start_ns + 1)};
}

TimeView::TimeView(int64_t wall_ns)
    : limit_ns_(std::max(static_cast<double>(wall_ns), kShortestViewNs)), to_ns_(limit_ns_) {}

void TimeView::show(double from_ns, double length_ns) {
  length_ns = std::clamp(length_ns, kShortestViewNs, limit_ns_);
  from_ns_ = std::clamp(from_ns, 0.0, limit_ns_ - length_ns);
  to_ns_ = from_ns_ + length_ns;
}

void TimeView::fit(Range range, double margin) {
  const auto own_ns = static_cast<double>(range.length_ns());
  const double length_ns = std::max(own_ns * (1 + 2 * margin), kShortestViewNs);
  show(static_cast<double>(range.from_ns) - (length_ns - own_ns) / 2, length_ns);
}

void TimeView::zoom(double factor, double anchor) {
  const double next_ns = std::clamp(length_ns() / factor, kShortestViewNs, limit_ns_);
  show(from_ns_ + anchor * (length_ns() - next_ns), next_ns);
}

void TimeView::pan(double share) {
  show(from_ns_ + share * length_ns(), length_ns());
}

TimeAxis TimeView::axis(float left, int width) const {
  return {from_ns_, to_ns_, left, std::max(width, 1)};
}

Range TimeView::range() const {
  return {std::llround(from_ns_), std::llround(to_ns_)};
}

Ticks ticks_of(const TimeAxis& axis, float least_gap) {
  const int64_t step_ns = round_step(least_gap * axis.ns_per_pixel());
  const auto from_ns = static_cast<int64_t>(std::ceil(axis.from_ns));
  const auto to_ns = static_cast<int64_t>(axis.to_ns);
  // Labels of more than five digits would be hard to tell apart.
  constexpr int64_t kMostSteps = 10'000;
  int64_t origin_ns = 0;
  Ticks ticks;
  if (to_ns / step_ns > kMostSteps && step_ns < kSecond) {
    int64_t unit_ns = 1;
    while (unit_ns < to_ns - from_ns) unit_ns *= 10;
    origin_ns = from_ns / unit_ns * unit_ns;
    ticks.origin = instant_text(origin_ns, static_cast<double>(unit_ns)) + " +";
  }
  for (int64_t time_ns = (from_ns + step_ns - 1) / step_ns * step_ns; time_ns <= to_ns;
       time_ns += step_ns) {
    ticks.list.push_back({time_ns, tick_text(time_ns - origin_ns, step_ns, to_ns - origin_ns)});
  }
  return ticks;
}

std::string length_text(double length_ns) {
  if (length_ns < 999.5) return fmt::format("{:.0f} ns", length_ns);
  double value = length_ns;
  for (const char* unit : {"µs", "ms", "s"}) {
    value /= 1000;
    if (value < (*unit == 's' ? 99.995 : 999.95))
      return fmt::format("{:.{}f} {}", value, value < 9.9995 ? 3 : value < 99.995 ? 2 : 1, unit);
  }
  return duration_text(value);
}

std::string instant_text(int64_t time_ns, double precision_ns) {
  const int digits = 9 - static_cast<int>(std::log10(std::clamp(precision_ns, 1.0, 1e9)));
  return fmt::format("{:.{}f} s", to_seconds(time_ns), digits);
}

std::string range_text(Range range) {
  const auto length_ns = static_cast<double>(range.length_ns());
  return fmt::format("{} to {} ({})", instant_text(range.from_ns, length_ns / 100),
                     instant_text(range.to_ns, length_ns / 100), length_text(length_ns));
}

}  // namespace perfwrap::gui
