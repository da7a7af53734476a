// The agent's spool file. A thread of its own does the writing, so that slow shared storage never
// keeps the agent from emptying the job's buffers.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "common/spool_codec.h"

namespace perfwrap::agent {

class Output {
 public:
  // `marker` is a file that exists for as long as the run is recorded.
  explicit Output(std::string path, std::string marker = "");

  void add(const spool::Record& record);
  // Hands what was added to the writer, followed by `checkpoint`.
  void flush(const spool::Checkpoint& checkpoint);
  // Waits until all that was flushed is in the file, a write fails, or the time is up.
  void wait_until_written(int64_t timeout_ns);

  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] int64_t lost_blocks() const;
  [[nodiscard]] bool marker_is_gone() const { return queue_->marker_is_gone; }

 private:
  // Shared with the writer, which is never joined: it may be stuck on a stalled disk.
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::string> blocks;
    size_t waiting_bytes = 0;
    int64_t lost_blocks = 0;
    bool failing = false;
    std::atomic<bool> marker_is_gone = false;
  };
  static void write_forever(const std::string& path, const std::string& marker,
                            const std::shared_ptr<Queue>& queue);
  void enqueue(std::string blocks);

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  spool::BlockWriter blocks_;
  int64_t bytes_ = 0;
};

}  // namespace perfwrap::agent
