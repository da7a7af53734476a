// Processes that are still running when the recording ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfwrap::agent {

struct RunningProcess {
  int pid = 0;
  std::string executable;
  int64_t cpu_ns = 0, lived_ns = 0;
};

// Jobs leave idle helpers behind, such as the srun that started mpirun's daemons, and lose nothing.
struct Survivors {
  int64_t workers = 0, idle = 0;
};

// A worker has computed for much of its life, has gone on since `before`, or runs the program that
// did most of the job's work.
Survivors classify_survivors(const std::vector<RunningProcess>& now,
                             const std::vector<RunningProcess>& before,
                             const std::string& busiest_executable);

// How many of these have the run's id in their environment. That finds a child that was orphaned
// before anyone saw it, and which has not announced itself yet or never will.
int64_t count_strays(const std::vector<int>& pids, std::string_view run_id);

// Puts an empty file in the journal's place for as long as any of these processes lives. Without it
// each of their children would start another agent, only to learn that the run is over.
void close_journal_to(const std::vector<RunningProcess>& processes,
                      const std::string& journal_path);

}  // namespace perfwrap::agent
