#include "report/render/page/axis.h"

#include <cmath>

namespace perfwrap::render {

std::vector<double> ticks_to(double most) {
  constexpr double kMostSteps = 5;
  if (!std::isnormal(most) || most < 0) return {0, 1};
  double step = std::pow(10, std::floor(std::log10(most / kMostSteps)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (step * kMostSteps < most) step *= factor;
  }
  std::vector<double> ticks = {0};
  while (ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

std::vector<double> time_ticks_to(double most_s) {
  const double unit_s = most_s > 3 * 3600 ? 3600 : most_s > 3 * 60 ? 60 : 1;
  std::vector<double> ticks = ticks_to(most_s / unit_s);
  for (double& tick : ticks) tick *= unit_s;
  return ticks;
}

}  // namespace perfwrap::render
