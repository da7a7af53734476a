// Obeys perfwrap rebind, which is the only way in which perfwrap changes a job. A trial is taken
// back as soon as the command that asked for it is no longer heard of.
#pragma once

#include <map>

#include "preload/agent/job.h"
#include "schemas/requests.h"

namespace perfwrap::agent {

// Whether a beat of the requests file has changed lately.
class Pulse {
 public:
  bool is_alive(int64_t beat, int64_t now_ns) {
    if (std::exchange(beat_, beat).value_or(beat) != beat) until_ns_ = now_ns + requests::kLeaseNs;
    return is_alive(now_ns);
  }
  [[nodiscard]] bool is_alive(int64_t now_ns) const { return now_ns < until_ns_; }

 private:
  std::optional<int64_t> beat_;
  int64_t until_ns_ = 0;
};

class Rebinder {
 public:
  Rebinder(Output& output, Job& job) : output_(output), job_(job) {}

  // Returns whether it has changed any mask, or the state of its order.
  bool follow(const std::optional<requests::Order>& order);
  // As the agent ends.
  void end_trial();

 private:
  struct Change {
    CpuSet before, after;
    CpuSet passing{};  // that it had for a moment, in which it may have started another
  };

  void apply(const requests::Order& order);
  void spread();
  void undo();
  void note(requests::State state);
  void follow_births();

  Output& output_;
  Job& job_;
  Pulse pulse_;
  int64_t order_ = 0, newest_thread_ = 0;
  requests::State state_ = requests::State::Undone;
  std::map<int64_t, Change> changes_;  // by thread, also of those that inherited a changed mask
};

}  // namespace perfwrap::agent
