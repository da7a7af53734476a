// What the job's threads are executing: at each round the Python stack of all that have run and the
// whole stack of those that are blocked, and in between the stacks of those on a CPU. Where the
// system forbids any of it, the spool gets the reason.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "preload/agent/stacks/cpu_sampling.h"

namespace perfwrap::agent {

class Stacks {
 public:
  // `choice` is the value of --stacks.
  Stacks(Output& output, const MpiStreams& streams, const std::string& choice);

  void start_round();
  void set_watched(bool is_watched) { running_.set_watched(is_watched); }
  // Adds what the thread executes to a sample that is being taken of it.
  void look(Thread& thread, spool::ThreadSample& sample);
  // Sleeps as journal::wait_for_change does, but wakes when stacks are to be taken, and takes them.
  void sleep(std::atomic<uint32_t>& word, uint32_t seen, int64_t until_ns);
  // Writes the stacks of running threads so far.
  void write() { running_.write(); }

  // Processes and threads go by their ids in the spool.
  void on_fork(int64_t child, int pid, std::optional<int64_t> parent);
  void forget_thread(const Thread& thread);
  // Also at an exec.
  void forget_process(int64_t process);

  [[nodiscard]] int64_t torn_stacks() const { return torn_stacks_; }
  [[nodiscard]] int64_t unsampled_threads() const { return running_.unsampled_threads(); }
  [[nodiscard]] int64_t refused_frames() const { return tables_.frames.refused(); }

 private:
  struct Process {
    Process(StackTables& tables, int pid, bool reads_python) : stacks(tables, pid, reads_python) {}

    ProcessStacks stacks;
    int64_t examine_at_cpu_ns = 0, first_seen_ns = now_ns();
    int64_t short_lives_cpu_ns = 0;  // of threads that ended before they were busy
    bool is_forked = false;
  };

  Process& process_of(int64_t id, int pid);
  void add_gil(const ProcessStacks& process, Thread& thread, const python::StackRead& seen,
               spool::ThreadSample& sample);
  void add_blocked_stack(ProcessStacks& process, Thread& thread, const python::StackRead& seen,
                         spool::ThreadSample& sample);
  void report(const std::string& what, const std::string& why);

  Output& output_;
  bool reads_python_, reads_native_;
  StackTables tables_;
  std::map<int64_t, Process> processes_;
  CpuSampling running_;
  std::set<std::string> reported_;
  int64_t torn_stacks_ = 0;
};

}  // namespace perfwrap::agent
