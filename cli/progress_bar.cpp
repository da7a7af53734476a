#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/progress.h"
#include "cli/output.h"

namespace perfwrap::cli {
namespace {

constexpr int kProgressCells = 30, kProgressColumns = 70;
constexpr std::array<const char*, progress::kStages> kStageNames = {
    "reading", "aligning clocks", "matching MPI calls", "storing", "making the timeline"};

}  // namespace

ProgressBar::ProgressBar() : due_ns_(now_ns() + kSecond / 2) {
  if (isatty(STDERR_FILENO) == 0) return;
  progress::listener = [this](progress::Stage stage, double share) {
    if (now_ns() < due_ns_) return;
    due_ns_ = now_ns() + kSecond / 10;
    is_shown_ = true;
    const double done = (static_cast<int>(stage) + std::clamp(share, 0.0, 1.0)) / progress::kStages;
    const std::string line =
        fmt::format("perfwrap: [{:.<{}}] {:3.0f}% {}",
                    std::string(static_cast<size_t>(done * kProgressCells), '#'), kProgressCells,
                    100 * done, kStageNames[static_cast<size_t>(stage)]);
    say(fmt::format("\r{:{}}", line, kProgressColumns));
  };
}

ProgressBar::~ProgressBar() {
  progress::listener = nullptr;
  if (is_shown_) say(fmt::format("\r{:{}}\r", "", kProgressColumns));
}

}  // namespace perfwrap::cli
