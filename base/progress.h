// How far an analysis has come. Each thread has a listener of its own, if any.
#pragma once

#include <cstdint>
#include <functional>

namespace perfwrap::progress {

enum class Stage : uint8_t { Reading, Clocks, Matching, Storing, Timeline };
inline constexpr int kStages = 5;

using Listener = std::function<void(Stage stage, double share)>;
inline thread_local Listener listener;

// `done` of `all` in this stage.
inline void report(Stage stage, double done, double all) {
  if (listener && all > 0) listener(stage, done / all);
}

}  // namespace perfwrap::progress
