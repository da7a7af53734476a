// The agent's spool file. A thread of its own does the writing, so that slow shared storage never
// keeps the agent from emptying the job's buffers.
//
// All agents of a run share one budget for the spool's folder. When three quarters of it are used,
// an agent writes no more timeline, and holds the totals until it is told to flush.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "preload/agent/held_records.h"
#include "schemas/requests.h"
#include "schemas/spool_codec.h"

namespace perfwrap::agent {

// For a number that the job has written, and which may therefore be anything.
constexpr int64_t as_signed(uint64_t value) {
  return static_cast<int64_t>(value & INT64_MAX);
}

class Output {
 public:
  // `marker` is a file that exists for as long as the run is recorded. Nothing is written if it is
  // gone from the start, or if other agents have spent the budget by then.
  explicit Output(std::string path, std::string marker = "", int64_t budget_bytes = INT64_MAX);

  void add(const spool::Record& record);
  // Near the budget, its records may be left out.
  void note_end(Task task, int64_t lived_ns);
  // Hands what was added to the writer, followed by `checkpoint`. Past the budget that happens only
  // if it `is_needed`, because the agent may be about to end.
  void flush(const spool::Checkpoint& checkpoint, bool is_needed = true);
  // Waits until all that was flushed is in the file, a write fails, or the time is up.
  void wait_until_written(int64_t timeout_ns);

  // Whether this much more of the timeline fits. Once it does not, nothing more will.
  bool has_room(int64_t bytes = 0);
  // Whether half of that room is left, so that some may be spent on a watcher.
  [[nodiscard]] bool has_much_room() const { return timeline_bytes_left() > budget_bytes_ / 8 * 3; }
  // As they were after the latest write.
  [[nodiscard]] requests::Requests requests() const;
  [[nodiscard]] const HeldRecords& held() const { return held_; }
  [[nodiscard]] int64_t lost_blocks() const;
  // Whether there is no reason to go on recording.
  [[nodiscard]] bool is_over() const { return queue_->is_over; }

 private:
  // Shared with the writer, which is never joined: it may be stuck on a stalled disk.
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::string> blocks;
    size_t waiting_bytes = 0;
    int64_t lost_blocks = 0;
    requests::Requests requests;
    bool failing = false;
    std::atomic<bool> is_over = false;
    std::atomic<int64_t> others_bytes = 0, agents = 1;
  };
  class Writer;
  void enqueue(std::string blocks);
  [[nodiscard]] int64_t left_bytes() const { return budget_bytes_ - bytes_ - queue_->others_bytes; }
  [[nodiscard]] int64_t timeline_bytes_left() const { return left_bytes() - budget_bytes_ / 4; }

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  spool::BlockWriter blocks_;
  HeldRecords held_;
  int64_t budget_bytes_, bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace perfwrap::agent
