#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace perfwrap {

// The time from 0 on, cut into equal parts.
struct Windows {
  int count = 1;
  double length_s = 0;

  // Calls visit(window, share) for each window that the span touches. The shares add up to 1, since
  // what lies before the run or after it counts in the first window or the last.
  template <class Visit>
  void spread(int64_t from_ns, int64_t to_ns, Visit visit) const {
    const double from = static_cast<double>(from_ns) / 1e9 / length_s;
    const double to = static_cast<double>(to_ns) / 1e9 / length_s;
    const int first = index_at(from);
    const int last = index_at(to);
    if (first >= last) return visit(first, 1.0);
    for (int window = first; window <= last; ++window) {
      visit(window,
            ((window == last ? to : window + 1) - (window == first ? from : window)) / (to - from));
    }
  }

  [[nodiscard]] int at(int64_t time_ns) const {
    return index_at(static_cast<double>(time_ns) / 1e9 / length_s);
  }
  [[nodiscard]] int64_t start_ns(int window) const { return std::llround(window * length_s * 1e9); }
  // How much of the span lies in the window.
  [[nodiscard]] double overlap_s(int window, int64_t from_ns, int64_t to_ns) const {
    return std::max(std::min(static_cast<double>(to_ns) / 1e9, (window + 1) * length_s) -
                        std::max(static_cast<double>(from_ns) / 1e9, window * length_s),
                    0.0);
  }

 private:
  [[nodiscard]] int index_at(double position) const {
    return position <= 0 ? 0 : position >= count ? count - 1 : static_cast<int>(position);
  }
};

}  // namespace perfwrap
