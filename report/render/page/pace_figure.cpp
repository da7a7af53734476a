// Steps a second, over the whole run.
#include <fmt/core.h>

#include "base/figures.h"
#include "report/render/pace_text.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"

namespace perfwrap::render {

Figure pace_figure(const db::Report& report) {
  constexpr double kLeft = 64, kTop = 10, kHigh = 140, kWide = Svg::kWidth - kLeft - 30;
  double most = 1e-9;
  for (const db::Row& window : report.inside.pace_windows)
    most = std::max(most, window.number("steps_per_s"));
  const std::vector<double> rates = ticks_to(most);
  const std::vector<double> times = time_ticks_to(std::max(report.run.wall_s, 1e-9));
  const auto place_of = [&](double time_s, double rate) {
    return Point{kLeft + kWide * time_s / times.back(), kTop + kHigh * (1 - rate / rates.back())};
  };
  Svg svg;
  for (const double rate : rates) {
    svg.line({place_of(0, rate), place_of(times.back(), rate)}, "grid");
    svg.text({kLeft - 6, place_of(0, rate).y}, rate_text(rate), Svg::Anchor::End, "soft");
  }
  for (const double time_s : times)
    svg.text({place_of(time_s, 0).x, kTop + kHigh + 14}, time_s > 0 ? duration_text(time_s) : "0",
             Svg::Anchor::Middle, "soft");
  std::vector<Point> points;
  for (const db::Row& window : report.inside.pace_windows) {
    for (const char* edge : {"start_s", "end_s"})
      points.push_back(place_of(window.number(edge), window.number("steps_per_s")));
  }
  svg.line(points, "total");
  for (const db::Row& change : report.inside.rebindings) {
    const double time_s = change.number("time_s");
    if (change.text("action") != "kept")
      svg.line({place_of(time_s, 0), place_of(time_s, rates.back())}, "guide");
  }
  return {"", svg.finish(kTop + kHigh + 28, "Steps a second over time"),
          std::string("Steps a second, from the start of the run to its end.") +
              (report.inside.rebindings.empty() ? "" : " A dashed line is a change of masks.")};
}

}  // namespace perfwrap::render
