#include "cli/live_job.h"

#include <fcntl.h>

#include <csignal>
#include <cstring>

#include "analyzer/ingest/ingest.h"
#include "analyzer/rules/judge.h"
#include "base/figures.h"
#include "cli/numbers.h"
#include "report/words/restore.h"

namespace perfwrap::cli {
namespace {

// An agent writes once a second.
constexpr int64_t kLookIntervalNs = 250 * kMillisecond, kSilenceNs = 12 * kSecond;

volatile std::sig_atomic_t caught_signal = 0;

const std::string& with_spool(const std::string& folder) {
  if (ingest::spool_files(folder).empty())
    throw Error(shell_quote(folder) + " is no RUN folder. A job that is still queued has none yet");
  return folder;
}

}  // namespace

Glance::Glance(Recording recording, const std::string& run_folder)
    : model(std::move(recording)), baseline(model) {
  const model::Paces paces = find_paces(baseline.trace);
  verdict = rules::judge(baseline, paces);
  if (!paces.empty() && baseline.is_faithful()) limiting = paces[0].role;
  db::each_piece(verdict, WordRestorer(run_folder));
}

std::optional<double> Glance::steps_per_s(int64_t from_ns, int64_t to_ns) const {
  const int64_t start_ns = model.recording.launch.start_epoch_ns;
  if (!model.steps || to_ns <= from_ns) return std::nullopt;
  return model.steps->curve.steps_in({from_ns - start_ns, to_ns - start_ns}) /
         to_seconds(to_ns - from_ns);
}

LiveJob::LiveJob(const std::string& run_folder, int64_t length_ns)
    : folder_(with_spool(run_folder)),
      run_(run_folder, length_ns),
      requests_(requests::open(run_folder, O_RDWR)) {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE})
    sigaction(signal, &action, nullptr);
  if (requests_) beating_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

// A thread of its own, since the analysis of a large job may outlast a lease.
void LiveJob::beat(const std::stop_token& stop) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::unique_lock lock(mutex_);
  do {
    requests::write_beat(requests_);
    if (order_ && order_->state == requests::State::Tried) {
      ++order_->beat;
      requests::write(requests_, *order_);
    }
    pause_.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
  } while (!stop.stop_requested());
}

void LiveJob::give(requests::Order order) {
  const std::lock_guard lock(mutex_);
  order.beat = now_ns(CLOCK_REALTIME);
  order_ = std::move(order);
  if (!requests::write(requests_, *order_))
    throw Error(fmt::format("cannot write in {}: {}", shell_quote(folder_), strerror(errno)));
}

int LiveJob::interruption() {
  return caught_signal;
}

bool LiveJob::look() {
  const int64_t left_ns = looked_ns_ + kLookIntervalNs - now_ns();
  if (const timespec pause{0, left_ns}; looked_ns_ != 0 && left_ns > 0) nanosleep(&pause, nullptr);
  const bool is_first = looked_ns_ == 0;
  has_news_ = run_.read_on();
  looked_ns_ = now_ns();
  if (has_news_) heard_ns_ = looked_ns_;
  // What is old may be of a job that is long dead, or of a node whose clock is behind.
  if (is_first && now_ns(CLOCK_REALTIME) - run_.reached_ns() > kSilenceNs) {
    for (has_news_ = false; !has_news_ && caught_signal == 0 && ending_text().empty();) look();
  }

  return caught_signal == 0 && ending_text().empty();
}

std::string LiveJob::ending_text() const {
  if (const auto& end = run_.end())
    return fmt::format("The job ended after {}, with status {}.",
                       duration_text(to_seconds(end->wall_ns)), end->exit_status);
  if (looked_ns_ - heard_ns_ < kSilenceNs) return "";
  return fmt::format(
      "Nothing has been recorded since {} into the run. The job was killed with its recorder, its "
      "node or disk hangs, or the recording has reached --max-size.",
      duration_text(to_seconds(run_.reached_ns() - run_.launch().start_epoch_ns)));
}

std::unique_ptr<const Glance> LiveJob::glance() {
  Recording recording = run_.latest(scratch_.file("run"));
  if (recording.threads.empty() || to_seconds(recording.wall_ns) < model::kShortestRunS)
    return nullptr;
  return std::make_unique<const Glance>(std::move(recording), folder_);
}

int64_t parse_length_ns(const char* option, const std::string& text) {
  constexpr double kLongestS = 3600;
  const double seconds = positive_number(text).value_or(0);
  if (seconds < 1 || seconds > kLongestS)
    throw Error(fmt::format("{} takes seconds from 1 to {:.0f}, not {}", option, kLongestS,
                            shell_quote(text)));
  return std::llround(seconds * 1e9);
}

}  // namespace perfwrap::cli
