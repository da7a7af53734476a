#pragma once

#include <cmath>

namespace perfwrap::model {

// By how much two runs of one job that takes this long may differ, at about two standard
// deviations. A machine's speed drifts by a few percent. Short disturbances add to that, and
// average out with the root of the time.
inline double noise_s(double wall_s) {
  constexpr double kDriftShare = 0.03, kDisturbanceInOneSecondS = 0.2;
  return kDriftShare * wall_s + kDisturbanceInOneSecondS * std::sqrt(wall_s);
}

}  // namespace perfwrap::model
