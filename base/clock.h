#pragma once

#include <cstdint>
#include <ctime>

namespace perfwrap {

inline constexpr int64_t kMillisecond = 1'000'000, kSecond = 1'000'000'000;

inline int64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

constexpr double to_seconds(int64_t ns) {
  return static_cast<double>(ns) / 1e9;
}

}  // namespace perfwrap
