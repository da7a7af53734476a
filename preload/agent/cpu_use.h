// How each CPU of the node was used, from /proc/stat.
#pragma once

#include <map>

#include "preload/agent/output.h"
#include "preload/agent/proc.h"

namespace perfwrap::agent {

// Idle time is used rather than busy time because tickless kernels measure it, and only sample the
// rest.
spool::CpuSample parse_cpu_times(std::string_view proc_stat);

class CpuUse {
 public:
  explicit CpuUse(Output& output) : output_(output) {}
  void sample(int64_t time_ns);
  // Of all CPUs together, since the first sample.
  [[nodiscard]] int64_t busy_ns() const { return busy_ns_; }

 private:
  struct Start {
    int64_t time_ns, idle_ms, taken_ms;
  };
  Output& output_;
  ProcFile file_{"/proc/stat"};
  std::map<int64_t, Start> starts_;
  int64_t busy_ns_ = 0;
};

}  // namespace perfwrap::agent
