// A running job, for watch and rebind. While this exists, the agents of a job of the user's own
// look at it closely, and a signal only sets a flag.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "analyzer/ingest/live_run.h"
#include "analyzer/predict/baseline.h"
#include "cli/scratch_folder.h"
#include "schemas/requests.h"

namespace perfwrap::cli {

// What is concluded from the latest stretch.
struct Glance {
  Glance(Recording recording, const std::string& run_folder);

  model::Model model;
  model::Baseline baseline;
  Verdict verdict;  // with the owner's words put back
  RoleId limiting;

  // Of the stretch between these times since the epoch. Nothing without steps.
  [[nodiscard]] std::optional<double> steps_per_s(int64_t from_ns, int64_t to_ns) const;
};

class LiveJob {
 public:
  // Throws Error if it is no RUN folder.
  LiveJob(const std::string& run_folder, int64_t length_ns);

  // Waits for a moment, unless this is the first look. Returns false once the job is over, has
  // fallen silent, or a signal has come.
  bool look();
  [[nodiscard]] bool has_news() const { return has_news_; }
  // The signal, or 0.
  [[nodiscard]] static int interruption();
  // Why look() is false, as a sentence. Empty after a signal.
  [[nodiscard]] std::string ending_text() const;

  [[nodiscard]] const ingest::LiveRun& run() const { return run_; }
  // Null while there is no worker yet.
  std::unique_ptr<const Glance> glance();

  // Not open unless the job is this user's.
  [[nodiscard]] const File& requests() const { return requests_; }
  // It is then renewed for as long as it is a trial. Throws Error if it cannot be written.
  void give(requests::Order order);

 private:
  void beat(const std::stop_token& stop);

  std::string folder_;
  ingest::LiveRun run_;
  ScratchFolder scratch_ = temporary_folder();
  File requests_;
  bool has_news_ = false;
  int64_t looked_ns_ = 0, heard_ns_ = now_ns();
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::optional<requests::Order> order_;
  std::jthread beating_;
};

// A number of seconds, as an option's value. Throws Error.
int64_t parse_length_ns(const char* option, const std::string& text);

}  // namespace perfwrap::cli
