// The job's processes and threads on this node. It learns of them in two ways: the shim announces
// them in the journal, and /proc shows the children of those known, which covers static programs
// and those that dropped the preload.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "base/clock.h"
#include "preload/agent/cgroups.h"
#include "preload/agent/counters.h"
#include "preload/agent/memory.h"
#include "preload/agent/mounts.h"
#include "preload/agent/mpi_streams.h"
#include "preload/agent/programs.h"
#include "preload/agent/site/site.h"
#include "preload/agent/software.h"
#include "preload/agent/stacks/stacks.h"
#include "preload/agent/survivors.h"
#include "preload/agent/thread.h"
#include "preload/agent/wait_bursts.h"

namespace perfwrap::agent {

// What else is recorded of each process and thread.
struct Sources {
  Cgroups cgroups;
  Counters counters;
  MpiStreams streams;
  Stacks stacks;
  Mounts mounts;
  Memory memory;
  Software software;
  Site site;
  Programs programs;
  WaitBursts waits;
};

class Job {
 public:
  Job(Output& output, journal::Journal& journal, Sources& sources);

  // Follows a process that was running before, and its descendants.
  void adopt(int pid);
  void read_journal();
  // Looks for new processes, then samples every thread.
  void sample();
  // Only the young processes that have not yet been found busy, which is when their stacks begin.
  void sample_newcomers();
  // What costs more or changes slowly: I/O, memory, counters and cgroups.
  void sample_details();
  void end_all();

  struct Member {
    Thread* thread;
    int64_t starter;  // the thread that it has its mask from, as far as that is known
  };
  // The threads that live, in the order of their births.
  std::vector<Member> members();

  // The processes that have not announced their end.
  [[nodiscard]] std::vector<RunningProcess> running() const;
  // That of the thread that has used the most CPU time.
  [[nodiscard]] const std::string& busiest_executable() const { return busiest_executable_; }
  // Others that were born while the job ran, as far as their pids tell.
  [[nodiscard]] std::vector<int> young_outside_pids() const;
  // Whether a rank in another pid namespace waits for a sample to find it.
  [[nodiscard]] bool has_unknown_rank() const;
  [[nodiscard]] const std::vector<int>& outside_pids() const { return outside_pids_; }
  [[nodiscard]] int64_t unmatched_events() const { return unmatched_events_; }
  [[nodiscard]] int64_t dropped_marks() const { return dropped_marks_; }
  // That ended without saying so.
  [[nodiscard]] int64_t killed_processes() const { return killed_processes_; }
  [[nodiscard]] int64_t threads() const { return std::ssize(threads_); }
  [[nodiscard]] int64_t cpu_ns() const { return cpu_ns_; }
  [[nodiscard]] int64_t queue_ns() const { return queue_ns_; }

 private:
  struct Process {
    int64_t id = 0;
    int pid = 0, parent_pid = 0;
    std::map<int, Thread> threads;
    spool::ProcessSample latest;
    std::set<int64_t> cgroups;
    std::string executable;
    std::string name;            // of its main thread, which changes at exec
    uint64_t pid_namespace = 0;  // read on demand, like the next
    int inner_pid = 0;
    int64_t pages_due_ns = 0, found_exec_ns = INT64_MIN;
    bool placed = false, ran = false, announced_end = false;
  };

  void add_marks(std::vector<journal::Mark>& marks);
  void sample_pages();
  void retry_unmatched(size_t older);
  // False if the event's process or thread cannot be found.
  bool apply(const journal::Event& event, const journal::ExecEvent* exec);
  void apply_end(Process& process, Thread& thread, const journal::Event& event, int64_t time_ns);
  void read_totals(Process& process, int64_t time_ns);
  void read_with_siblings(int pid);
  void add_to_totals(const Process& process, const spool::ThreadSample& before,
                     const spool::ThreadSample& after);
  Process* process_of(const journal::Event& event);
  Thread* thread_of(Process& process, const journal::Event& event, int tid);
  Thread* find_thread(int tid);
  Process& add_process(int pid, int parent_pid, int64_t start_ns);
  Thread& add_thread(Process& process, int tid, int64_t start_ns);
  void add_program(Process& process, spool::Program program);
  void describe_if_unannounced(Process& process, int64_t time_ns);
  void discover(const std::vector<int>& pids);
  void sample(Process& process);
  std::optional<Stat> sample(Process& process, Thread& thread);
  void release(Thread& thread);
  void forget_ended();
  void retire_gone();

  Output& output_;
  journal::Journal& journal_;
  Sources& sources_;
  uint64_t pid_namespace_;
  std::map<int, Process> processes_;
  std::map<int, Thread*> threads_;           // every thread, by its tid
  std::map<int, int64_t> unannounced_ends_;  // by pid, until a parent tells what killed them
  std::deque<std::pair<int, int>> leaving_;  // pids and tids that have announced their end
  std::vector<int> outside_pids_;
  std::vector<journal::ExecEvent> unmatched_;
  int64_t unmatched_events_ = 0, dropped_marks_ = 0, killed_processes_ = 0;
  uint32_t marks_read_ = 0;
  bool has_old_processes_ = false;
  int64_t start_ns_ = now_ns();
  ProcFile load_average_{"/proc/loadavg"};
  int64_t newest_pid_ = 0, first_pid_ = 0;
  int64_t last_process_id_ = 0, last_thread_id_ = 0;
  int64_t cpu_ns_ = 0, queue_ns_ = 0, busiest_cpu_ns_ = 0;
  std::string busiest_executable_;
  int64_t recent_queue_ns_ = 0, recent_slices_ = 0;  // halved in each round
};

}  // namespace perfwrap::agent
