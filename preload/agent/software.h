// Which numerical libraries the job has loaded, and on which file system it works. Each executable
// is looked at again whenever its CPU time has doubled, so a pool costs as much as one worker.
#pragma once

#include <map>
#include <set>
#include <string>

#include "preload/agent/mounts.h"

namespace perfwrap::agent {

class Software {
 public:
  explicit Software(Output& output) : output_(output) {}

  // `cpu_ns` is that of one of the process's threads.
  void consider(int pid, const std::string& executable, int64_t cpu_ns, Mounts& mounts);

 private:
  Output& output_;
  std::map<std::string, int64_t> due_at_cpu_ns_;  // by executable
  std::set<std::string> libraries_, mount_points_;
};

}  // namespace perfwrap::agent
