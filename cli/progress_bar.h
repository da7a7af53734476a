#pragma once

#include <cstdint>

namespace perfwrap::cli {

// While it lives, an analysis that takes more than a moment shows its progress, if stderr is a
// terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  int64_t due_ns_;
  bool is_shown_ = false;
};

}  // namespace perfwrap::cli
