#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace perfwrap {

// The value that this share of the others lie below. There must be one.
inline double quantile_of(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

inline double median_of(std::vector<double> values) {
  return quantile_of(std::move(values), 0.5);
}

}  // namespace perfwrap
