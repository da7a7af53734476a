// What the job's threads are executing: Python stacks at each sample, and native addresses from
// perf. Where the system forbids either, the spool gets the reason.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/clock.h"
#include "preload/agent/frames.h"
#include "preload/agent/native_sampler.h"
#include "preload/agent/python/interpreter.h"
#include "preload/agent/thread.h"

namespace perfwrap::agent {

class Stacks {
 public:
  // `choice` is the value of --stacks.
  Stacks(Output& output, const std::string& choice);

  void start_round() { ++round_; }
  // Adds what the thread executes to a sample that is being taken of it.
  void look(Thread& thread, spool::ThreadSample& sample);
  // Writes the native samples so far.
  void write();

  // Processes and threads go by their ids in the spool.
  void on_fork(int64_t child, int pid, std::optional<int64_t> parent);
  void on_exec(int64_t process);
  void forget_thread(const Thread& thread);
  void forget_process(int64_t process) { processes_.erase(process); }

  [[nodiscard]] int64_t torn_stacks() const { return torn_stacks_; }
  [[nodiscard]] int64_t unsampled_threads() const { return unsampled_threads_; }
  [[nodiscard]] int64_t refused_frames() const { return frames_.refused(); }

 private:
  struct Process {
    std::shared_ptr<const MemoryMap> code;  // its executable regions
    std::optional<python::Interpreter> python;
    int64_t mapped_in_round = -1, examine_at_cpu_ns = 0;
    bool may_be_python = true, is_forked = false;
  };
  struct Sampled {
    int64_t process = 0;
    int pid = 0;
    std::unique_ptr<NativeSampler> sampler;  // null while it has none
    bool refused = false;
    double switches_left = 0;  // that it may make while it is sampled
  };

  void examine(Process& process, int pid);
  void sample_python(Process& process, Thread& thread, spool::ThreadSample& sample);
  void pace_sampling(const Thread& thread, const spool::ThreadSample& sample);
  void start_sampling(const Thread& thread, Sampled& sampled);
  void stop_sampling(int64_t thread, Sampled& sampled);
  void write(int64_t thread, Sampled& sampled);
  void report(const std::string& what, const std::string& why);

  Output& output_;
  Frames frames_;
  python::Binaries binaries_;
  bool reads_python_, reads_native_;
  std::map<int64_t, Process> processes_;
  std::map<int64_t, Sampled> sampled_;
  std::set<std::string> reported_;
  int64_t round_ = 0, torn_stacks_ = 0, unsampled_threads_ = 0, samplers_ = 0;
  int64_t start_ns_ = now_ns();
};

}  // namespace perfwrap::agent
