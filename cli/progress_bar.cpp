// An analysis that takes more than a moment shows its progress, if stderr is a terminal.
#include <fmt/core.h>
#include <unistd.h>

#include "analyzer/ingest/stored_words.h"
#include "base/clock.h"
#include "base/progress.h"
#include "cli/output.h"
#include "report/open_run.h"

namespace perfwrap::cli {
namespace {

constexpr int kProgressCells = 30, kProgressColumns = 70;
constexpr std::array<const char*, progress::kStages> kStageNames = {
    "reading", "aligning clocks", "matching MPI calls", "storing", "making the timeline"};

class ProgressBar {
 public:
  ProgressBar() {
    if (isatty(STDERR_FILENO) == 0) return;
    progress::listener = [this](progress::Stage stage, double share) { show(stage, share); };
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    progress::listener = nullptr;
    if (is_shown_) say(fmt::format("\r{:{}}\r", "", kProgressColumns));
  }

 private:
  void show(progress::Stage stage, double share) {
    if (now_ns() < due_ns_) return;
    due_ns_ = now_ns() + kSecond / 10;
    is_shown_ = true;
    const double done = (static_cast<int>(stage) + std::clamp(share, 0.0, 1.0)) / progress::kStages;
    const std::string line =
        fmt::format("perfwrap: [{:.<{}}] {:3.0f}% {}",
                    std::string(static_cast<size_t>(done * kProgressCells), '#'), kProgressCells,
                    100 * done, kStageNames[static_cast<size_t>(stage)]);
    say(fmt::format("\r{:{}}", line, kProgressColumns));
  }

  int64_t due_ns_ = now_ns() + kSecond / 2;
  bool is_shown_ = false;
};

}  // namespace

db::Database open_with_progress(const std::string& run, Crew* crew) {
  ProgressBar bar;
  db::Database database = open_run(run, crew);
  ingest::save_stored_words(run);
  return database;
}

}  // namespace perfwrap::cli
