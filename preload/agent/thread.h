// One thread of the job: samples it from /proc and writes what changed.
#pragma once

#include <functional>
#include <string>

#include "base/cpu_set.h"
#include "preload/agent/output.h"
#include "preload/agent/proc.h"
#include "schemas/journal.h"

namespace perfwrap::agent {

class Thread {
 public:
  Thread(Output& output, int pid, spool::Thread record);

  // Adds what only others can tell to a sample, before it is written.
  using Inspect = std::function<void(spool::ThreadSample&)>;

  // Costs one read for a thread that has not run, and up to three for one that has, whose stat it
  // then returns.
  std::optional<Stat> sample(int64_t time_ns, int64_t mpi_ns, const Inspect& inspect);
  std::optional<SystemCall> system_call() { return parse_system_call(system_call_.read()); }
  std::optional<BlockedAt> blocked_at() { return parse_blocked_at(system_call_.read()); }
  bool has_run_since(const spool::ThreadSample& sample);
  [[nodiscard]] bool is_often_queued() const;
  // Whether its stack is now a fair sample of its CPU time.
  bool is_on_cpu();
  // The next sample inspects it even if it has not run.
  void look_again() { look_again_ = true; }
  // Costs more, so it reads only if the thread has used this much CPU time since the last time.
  void sample_io(int64_t least_cpu_ns = 1);

  void set_origin(int64_t creator, const journal::Event& birth);
  void set_handle(uint64_t handle) { handle_ = handle; }
  void set_mask(spool::Mask mask);
  // For perfwrap rebind, and only if it has the first now. Returns what it has then.
  std::optional<CpuSet> change_mask(const CpuSet& from, const CpuSet& to);
  // Moves it, if it wants a CPU now, and leaves it its mask. Returns whether it has.
  bool move_to(const CpuSet& cpu);
  // The thread has reported its last totals. It may still run exit code for a while.
  // `usual_queue_ns` is for one time slice, in case the thread is gone before that can be read.
  void announce_end(int64_t time_ns, const journal::Event& end, int64_t mpi_ns,
                    int64_t usual_queue_ns);
  // Much cheaper than a sample. `is_end` is whether another thread has reported the end of the
  // whole process.
  void read_totals(int64_t time_ns, int64_t mpi_ns, bool is_end);
  void end();

  [[nodiscard]] int64_t id() const { return record_.id; }
  [[nodiscard]] int tid() const { return static_cast<int>(record_.tid); }
  [[nodiscard]] int64_t process() const { return record_.process; }
  [[nodiscard]] int64_t start_ns() const { return record_.start_ns; }
  [[nodiscard]] int64_t creator() const { return record_.creator; }
  [[nodiscard]] int pid() const { return pid_; }

  // Its pthread_t, or 0 if the shim has not told.
  [[nodiscard]] uint64_t handle() const { return handle_; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool has_mask() const { return !mask_.empty(); }
  [[nodiscard]] const spool::ThreadSample& last() const { return last_; }

 private:
  void find_wait(char state, spool::ThreadSample& sample);
  [[nodiscard]] int64_t likely_queue_ns(const spool::ThreadSample& end, bool has_blocked,
                                        int64_t usual_queue_ns) const;
  void write(spool::ThreadSample sample);
  [[nodiscard]] std::optional<spool::ThreadIo> read_io() const;
  void write_io(spool::ThreadIo io);

  Output& output_;
  int pid_;
  spool::Thread record_;
  ProcFile schedstat_, stat_, wchan_, system_call_, status_;
  uint64_t handle_ = 0;
  spool::ThreadSample last_;
  spool::ThreadIo io_;
  SchedStat last_schedstat_{-1, -1, -1};
  std::string mask_;
  int64_t io_read_at_cpu_ns_ = 0;
  bool look_again_ = false, last_written_ = true, announced_ = false, ended_ = false;
};

}  // namespace perfwrap::agent
