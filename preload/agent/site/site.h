// Where the job's processes run: their containers, the devices and connections that they have open,
// and the node's fabric and GPUs.
#pragma once

#include <set>

#include "preload/agent/site/fabric.h"
#include "preload/agent/site/gpus.h"
#include "preload/agent/site/sockets.h"
#include "preload/agent/site/surroundings.h"

namespace perfwrap::agent {

class Site {
 public:
  Site(Output& output, OwnPaths own);

  // Returns the rank table that the settings name, if it is new or has changed.
  std::optional<spool::RankTable> on_exec(int64_t process, int pid, const Strings& settings);
  // For each thread that has run. It costs a lookup, unless the process is new.
  void on_sample(int64_t process, int pid, int64_t cpu_ns);
  void end_round();
  void forget(int64_t process) { processes_.erase(process); }
  void write(int64_t time_ns, bool is_last);
  void await_gpus() { gpus_.await(); }

  [[nodiscard]] int64_t helper_cpu_ns() const { return gpus_.cpu_ns(); }
  [[nodiscard]] int64_t unfollowed_sockets() const { return sockets_.unfollowed(); }

 private:
  struct Process {
    int pid = 0;
    int64_t seen_ns = now_ns(), files_due_ns = 0;
    int64_t surroundings = 0, shm_device = 0;
    bool is_located = false, is_busy = false;
    std::set<std::string> devices;
  };
  struct Root {
    spool::Surroundings around;
    int64_t read_ns = 0;
  };
  void locate(int64_t id, Process& process);
  // Returns how many descriptors it has.
  size_t scan_descriptors(int64_t id, Process& process);

  Output& output_;
  OwnPaths own_;
  Fabric fabric_;
  Sockets sockets_;
  Gpus gpus_;
  std::map<int64_t, Process> processes_;
  std::map<RootId, Root> roots_;
  std::map<int64_t, int64_t> shm_peaks_;  // by device
  std::map<std::string, spool::RankTable> rank_tables_;
  int64_t start_ns_ = now_ns(), last_surroundings_ = 0;
};

}  // namespace perfwrap::agent
