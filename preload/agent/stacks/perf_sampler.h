// Samples of one running thread, from perf's cpu-clock. In a timer interrupt the kernel copies the
// registers and the top of the stack to a ring: the thread gets no signal and makes no call. The
// copies hold the job's data, and never leave the agent's memory.
#pragma once

#include <linux/perf_event.h>

#include <ctime>
#include <functional>

#include "base/file.h"
#include "preload/agent/stacks/unwinder.h"

namespace perfwrap::agent {

inline constexpr clockid_t kSampleClock = CLOCK_MONOTONIC_RAW;

struct PerfSample {
  int64_t time_ns = 0;     // on that clock
  bool in_kernel = false;  // the state is then that with which it entered
  ThreadState state;
  bool is_fault = false;  // it was taken at a page fault, and not by the timer
  int cpu = 0;
  int64_t period_ns = 0;
};

// One record of a ring, without its header, and up to the end of the `stack_bytes` that were
// copied. Nothing if it is too short, or has no user's code.
std::optional<PerfSample> parse_perf_sample(std::string_view record, uint64_t stack_bytes,
                                            bool in_kernel);

// How much memory this user may lock in rings.
int64_t ring_allowance_bytes();

class PerfSampler {
 public:
  // Takes a smaller ring if it must. On failure it is false, and errno says why.
  PerfSampler(int tid, int64_t period_ns, int64_t most_ring_bytes);
  PerfSampler(const PerfSampler&) = delete;
  PerfSampler& operator=(const PerfSampler&) = delete;
  ~PerfSampler();

  explicit operator bool() const { return ring_ != nullptr; }

  // Visits the samples since the last call. Costs one load if there are none.
  // `loaded` hears in between when the thread has mapped a file's code.
  void take(const std::function<void(const PerfSample&)>& visit,
            const std::function<void()>& loaded);
  // Whether each sample sends SIGIO to the calling thread.
  void signal_each_sample(bool is_wanted);

  [[nodiscard]] int64_t period_ns() const { return period_ns_; }
  void set_period(int64_t period_ns);
  // Also takes a sample after every so many page faults, which is allowed where the kernel's time
  // is not.
  void sample_faults(int64_t faults);
  [[nodiscard]] int64_t locked_bytes() const;
  // How many samples the ring holds.
  [[nodiscard]] int64_t capacity() const;
  // Whether it also samples the thread's time in the kernel, which few systems allow.
  [[nodiscard]] bool sees_kernel() const { return sees_kernel_; }

 private:
  [[nodiscard]] perf_event_attr event_of(uint64_t kind, int64_t period) const;
  bool open();

  int tid_;
  File event_, faults_;
  void* ring_ = nullptr;
  size_t ring_bytes_;
  int64_t period_ns_;
  bool sees_kernel_ = true, signals_ = false;
};

}  // namespace perfwrap::agent
