// What a thread does on a CPU outside MPI. Only computing is useful work.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap {

enum class Activity : uint8_t {
  Computing,
  Spinning,
  Locking,
  SharedLine,
  Allocating,
  PageFaults,
  Collecting,
  Formatting,
  HandingOver,
  Importing,
  Compiling
};

// As report.db has them.
inline constexpr std::array<std::string_view, 11> kActivityNames = {
    "computing",   "spinning",           "locking",         "shared_cache_line", "allocating",
    "page_faults", "collecting_garbage", "formatting_text", "handing_over",      "importing",
    "compiling"};
// Beside a bar.
inline constexpr std::array<const char*, kActivityNames.size()> kActivityLabels = {
    "working",    "spinning",   "in locks",     "shared line", "allocating", "page faults",
    "collecting", "formatting", "handing over", "importing",   "compiling"};

struct ActivityTimes {
  std::array<float, kActivityNames.size()> seconds{};

  float& operator[](Activity activity) { return seconds[static_cast<size_t>(activity)]; }
  float operator[](Activity activity) const { return seconds[static_cast<size_t>(activity)]; }

  void add(const ActivityTimes& other, double share = 1) {
    for (size_t i = 0; i < seconds.size(); ++i)
      seconds[i] += static_cast<float>(share) * other.seconds[i];
  }
  [[nodiscard]] double total_s() const {
    double sum_s = 0;
    for (const float each_s : seconds) sum_s += each_s;
    return sum_s;
  }
};

}  // namespace perfwrap
