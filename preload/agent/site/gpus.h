// Starts the process that reads NVML, if that library is there, and writes what it says.
#pragma once

#include <functional>

#include "base/file.h"
#include "preload/agent/output.h"

namespace perfwrap::agent {

class Gpus {
 public:
  explicit Gpus(Output& output) : output_(output) {}
  Gpus(Gpus&&) = delete;
  ~Gpus();

  // Once.
  void start();
  // For its first answer, but not for ever.
  void await();
  // Never waits. `process_of` gives a pid's id in the spool, or 0.
  void write(const std::function<int64_t(int64_t pid)>& process_of, bool is_last);
  [[nodiscard]] int64_t cpu_ns() const { return cpu_ns_; }

 private:
  Output& output_;
  File socket_;
  pid_t reader_ = -1;
  int64_t started_ns_ = 0, heard_ns_ = 0, cpu_ns_ = 0;
  bool has_samples_ = false;
};

}  // namespace perfwrap::agent
