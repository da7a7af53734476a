#pragma once

#include <algorithm>
#include <vector>

namespace perfwrap {

// The value that this share of the others lie below. There must be one.
inline double quantile_of(std::vector<double> values, double share) {
  const auto at =
      values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size() - 1) + 0.5);
  std::ranges::nth_element(values, at);
  return *at;
}

inline double median_of(std::vector<double> values) {
  return quantile_of(std::move(values), 0.5);
}

}  // namespace perfwrap
