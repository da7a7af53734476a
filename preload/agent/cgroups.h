// The cgroups, of version 1 or 2, that limit the job's CPU time or memory. Any ancestor of a
// process's own group may hold the limit.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "preload/agent/output.h"
#include "preload/agent/proc.h"

namespace perfwrap::agent {

struct CgroupMount {
  std::string root, point;
  int version = 0;
  bool cpu = false, memory = false;
};
std::vector<CgroupMount> parse_cgroup_mounts(std::string_view mountinfo);

struct CgroupFolder {
  std::string path;
  int version = 0;
};
// The folders of a process's groups and of all their visible ancestors, from its /proc/PID/cgroup.
std::vector<CgroupFolder> cgroup_folders(const std::vector<CgroupMount>& mounts,
                                         std::string_view membership);

spool::CgroupSample parse_cpu_stat(std::string_view text);

class Cgroups {
 public:
  explicit Cgroups(Output& output);

  // Notes which limits apply to this process now. `known` holds those already written for it.
  void place(int pid, int64_t process, std::set<int64_t>& known);
  void sample(int64_t time_ns);
  void sample_memory();
  // Limits can be set or changed while the job runs.
  void reread_limits();

 private:
  struct Group {
    CgroupFolder folder;
    spool::Cgroup limits;  // the id is 0 until it has a limit
    ProcFile cpu_stat;
  };
  void update(Group& group);
  void sample_memory(const Group& group);

  Output& output_;
  std::vector<CgroupMount> mounts_;
  std::map<std::string, Group> groups_;
  std::map<std::string, std::vector<Group*>, std::less<>> by_membership_;
  int64_t last_id_ = 0;
};

}  // namespace perfwrap::agent
