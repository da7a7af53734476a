// Signs that memory is short, and where a process's pages lie.
#pragma once

#include <random>

#include "preload/agent/output.h"
#include "preload/agent/proc.h"

namespace perfwrap::agent {

class Memory {
 public:
  explicit Memory(Output& output);

  void sample_node();

  // Whether a process of this size is worth sample_pages() on this machine.
  [[nodiscard]] bool can_be_remote(int64_t resident_bytes) const;
  // Asks the kernel about a few hundred random pages. /proc/PID/numa_maps would walk them all, and
  // hold up the job's mmap calls meanwhile.
  void sample_pages(int pid, int64_t process);

 private:
  Output& output_;
  ProcFile vmstat_{"/proc/vmstat"}, pressure_{"/proc/pressure/memory"};
  bool has_numa_;
  std::mt19937_64 random_;
};

}  // namespace perfwrap::agent
