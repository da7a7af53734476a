// Names the other processes that use the node's CPUs. Reading every process is dear, so this looks
// only while the job queues and someone else is busy, and less often the longer that lasts.
#pragma once

#include <map>
#include <vector>

#include "preload/agent/output.h"

namespace perfwrap::agent {

class Neighbours {
 public:
  struct Totals {
    int64_t time_ns = 0, node_busy_ns = 0, job_cpu_ns = 0, job_queue_ns = 0;
  };

  explicit Neighbours(Output& output) : output_(output) {}
  void update(const Totals& now, const std::vector<int>& outside_pids);

 private:
  void scan(int64_t time_ns, const std::vector<int>& outside_pids);

  Output& output_;
  Totals last_;
  std::map<int, int64_t> cpu_ns_at_scan_;  // empty unless a second scan is due
  int64_t scan_ns_ = 0, next_scan_ns_ = 0, pause_ns_ = 0;
};

}  // namespace perfwrap::agent
