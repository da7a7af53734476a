// Samples the stacks of the threads that are on a CPU, evenly in their CPU time. perf takes the
// samples where it can. A Python thread without perf is looked at by the clock, and counts if it is
// on a CPU at that moment.
#pragma once

#include <map>
#include <memory>
#include <random>

#include "base/clock.h"
#include "preload/agent/mpi_streams.h"
#include "preload/agent/pace.h"
#include "preload/agent/stacks/process_stacks.h"

namespace perfwrap::agent {

class CpuSampling {
 public:
  CpuSampling(Output& output, const MpiStreams& streams, bool uses_perf)
      : output_(output), streams_(streams), uses_perf_(uses_perf) {}

  // For each sample of a busy thread, before it is written. Both must outlive forget().
  void follow(Thread& thread, ProcessStacks& process, const spool::ThreadSample& sample);
  void start_round();
  void set_watched(bool is_watched) { is_watched_ = is_watched; }
  // Turns what perf has gathered into stacks, and looks at a Python thread if it is time to.
  void collect();
  // When that must next be called. It must also be called soon after each SIGIO.
  [[nodiscard]] int64_t due_ns() const { return std::min(rings_due_ns_, next_look_ns_); }
  void write();

  void forget(int64_t thread);
  // What its rings hold is lost: it is of a program whose map is gone.
  void forget(const ProcessStacks& process);

  [[nodiscard]] int64_t unsampled_threads() const { return unsampled_threads_; }
  // Why perf cannot be used here, or empty.
  [[nodiscard]] const std::string& perf_problem() const { return perf_problem_; }

 private:
  struct Sampled {
    Thread* thread = nullptr;
    ProcessStacks* process = nullptr;
    std::unique_ptr<PerfSampler> sampler;  // null while it has none
    bool is_python = false, has_had_sampler = false, sees_kernel = true;
    std::optional<int64_t> refused_at;  // how many samplers had been freed by then
    double switches_left = 0;           // that it may make while it is sampled
    int64_t calm_rounds = 0, busy_in_round = 0, taken_ns = 0, mean_period_ns = 0, samples = 0,
            samples_of_period = 0;
    // Its CPU time of the kind that samples stand for, and up to where they do.
    int64_t cpu_ns = 0, covered_cpu_ns = 0, stopped_ns = 0;
    // Its totals when its page faults were last weighed, and before it switched too often.
    spool::ThreadSample at_faults, before_debt;
    spool::Numbers innermost_frames, stacks, times_ns;  // not yet written
  };

  void start_sampler(Sampled& sampled);
  // The samples from `keep_from_ns` on will stand for the time without a sampler.
  void stop_sampler(Sampled& sampled, int64_t keep_from_ns = INT64_MAX);
  void weigh_faults(Sampled& sampled, const spool::ThreadSample& sample) const;
  void take(Sampled& sampled);
  void vary_period(Sampled& sampled, int64_t new_samples);
  void look_at_next_thread();
  void write(Sampled& sampled, int64_t period_ns);
  void write_time_without_sampler(Sampled& sampled, bool is_over);
  int64_t varied(int64_t period_ns);

  Output& output_;
  const MpiStreams& streams_;
  bool uses_perf_;
  bool lacks_samplers_ = false;  // a busy thread went without one in this round
  std::string perf_problem_;
  std::map<int64_t, Sampled> sampled_;  // by thread
  int64_t samplers_ = 0, freed_samplers_ = 0, unsampled_threads_ = 0,
          ring_bytes_left_ = ring_allowance_bytes();
  int64_t start_ns_ = now_ns(), round_ = 0;
  int64_t rings_due_ns_ = INT64_MAX, next_look_ns_ = INT64_MAX, last_looked_at_ = 0,
          crowded_looks_ = 0;
  // Since the period was last chosen.
  int64_t paced_ns_ = start_ns_, busy_ns_ = 0;
  double busy_cpus_ = 1;
  int64_t period_ns_ = stack_period_ns(0, 1, 0), stack_cost_ns_ = 0, stacks_taken_ = 0;
  bool is_watched_ = false;
  std::minstd_rand random_{static_cast<uint32_t>(start_ns_)};
};

}  // namespace perfwrap::agent
