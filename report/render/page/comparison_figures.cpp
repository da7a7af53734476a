// The waterfall from one run's time to another's, and the scaling curve.

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"
#include "report/render/waterfall.h"

namespace perfwrap::render {

Figure waterfall_figure(const compare::Comparison& comparison) {
  const Waterfall waterfall = waterfall_of(comparison);
  constexpr std::array<const char*, 4> kStyles = {"total", "loss", "gain", "unknown"};
  constexpr double kLeft = 150, kWide = Svg::kWidth - kLeft - 95, kRow = 30, kBar = 22;
  const auto x_of = [&](double time_s) { return kLeft + kWide * waterfall.share_at(time_s); };
  Svg svg;
  double y = 8;
  for (const Waterfall::Step& step : waterfall.steps) {
    const double left = x_of(std::min(step.from_s, step.to_s));
    const double right = std::max(x_of(std::max(step.from_s, step.to_s)), left + 1);
    svg.text({kLeft - 8, y + kBar / 2}, step.name, Svg::Anchor::End);
    svg.rect({left, y}, {right - left, kBar}, kStyles[step.kind]);
    svg.text({right + 6, y + kBar / 2}, step.amount);
    if (&step != &waterfall.steps.back())
      svg.line({{x_of(step.to_s), y + kBar}, {x_of(step.to_s), y + kRow}}, "guide");
    y += kRow;
  }
  return {"",
          svg.finish(y, "From A's time to B's"),
          "From A's time to B's, cause by cause.",
          {{"loss", "B lost"}, {"gain", "B won"}, {"unknown", "unexplained"}}};
}

Figure scaling_figure(const compare::Sweep& sweep) {
  std::vector<compare::SweepPoint> points = sweep.points;
  std::erase_if(points, [](const compare::SweepPoint& point) { return !point.counts(); });
  double most_s = 0;
  for (const compare::SweepPoint& point : points) most_s = std::max(most_s, point.most_s);
  const std::vector<double> ticks = time_ticks_to(most_s);
  constexpr double kLeft = 90, kTop = 14, kWide = Svg::kWidth - kLeft - 30, kHigh = 240,
                   kMargin = 25;
  const auto first = static_cast<double>(points.front().workers);
  const double span = std::max(std::log(static_cast<double>(points.back().workers) / first), 1e-9);
  const auto x_of = [&](double log_growth) {
    return kLeft + kMargin + (kWide - 2 * kMargin) * log_growth / span;
  };
  const auto y_of = [&](double time_s) { return kTop + kHigh * (1 - time_s / ticks.back()); };

  Svg svg;
  for (const double tick : ticks) {
    svg.line({{kLeft, y_of(tick)}, {kLeft + kWide, y_of(tick)}}, "grid");
    svg.text({kLeft - 6, y_of(tick)}, tick > 0 ? duration_text(tick) : "0", Svg::Anchor::End,
             "soft");
  }
  constexpr int kPieces = 40;
  std::vector<Point> ideal;
  for (int i = 0; i <= kPieces; ++i)
    ideal.push_back(
        {x_of(span * i / kPieces), y_of(points[0].time_s / std::exp(span * i / kPieces))});
  svg.line(ideal, "guide");
  std::vector<Point> curve;
  curve.reserve(points.size());
  for (const compare::SweepPoint& point : points)
    curve.push_back(
        {x_of(std::log(static_cast<double>(point.workers) / first)), y_of(point.time_s)});
  svg.line(curve, "total");
  double labelled_x = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    constexpr double kLabelWidth = 26;
    const compare::SweepPoint& point = points[i];
    const double x = curve[i].x;
    svg.line({{x, y_of(point.least_s)}, {x, y_of(point.most_s)}}, "total");
    svg.dot(curve[i], point.workers == sweep.best_for_time ? "gain" : "total",
            count_text(static_cast<double>(point.workers), "worker") + ": " +
                duration_text(point.time_s));
    if (x - labelled_x < kLabelWidth) continue;
    svg.text({x, kTop + kHigh + 13}, std::to_string(point.workers), Svg::Anchor::Middle);
    labelled_x = x;
  }
  svg.text({kLeft + kWide / 2, kTop + kHigh + 32}, "workers", Svg::Anchor::Middle, "soft");
  return {"",
          svg.finish(kTop + kHigh + 44, "Time against the number of workers"),
          "The job's time. The dashed line is perfect scaling, and an upright line spans repeated "
          "runs.",
          {{"total", "measured"}, {"gain", "best for time"}}};
}

}  // namespace perfwrap::render
