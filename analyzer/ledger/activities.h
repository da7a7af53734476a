// What a thread did with its time on a CPU, by its samples. They only divide what the kernel has
// measured.
#pragma once

#include "analyzer/ledger/ledger.h"

namespace perfwrap::model {

// With this share of its samples in sched_yield, a thread is in the kernel for that call's sake.
inline constexpr double kYieldingShare = 0.05;

class SampledActivities {
 public:
  SampledActivities(const Recording& recording, const CallPaths& paths, ThreadId thread,
                    const Windows& windows);

  // Of this account. Nothing if the thread has too few samples, or too many that cannot be read.
  [[nodiscard]] std::optional<double> spinning_s(int window, const Account& account) const;
  // Fills the slice's activities and overhead, once its spinning is known. Threads that take turns
  // are found at the same cache lines too, but only those that run at once can fight over them.
  void divide(int window, Slice& slice, bool runs_beside_others) const;

 private:
  struct Counts {
    ActivityTimes outside, in_kernel;  // in samples
    double yielding = 0, unreadable = 0;

    [[nodiscard]] double all() const { return outside.total_s() + in_kernel.total_s(); }
  };

  void add(int window, const CallPath& path, catalog::NativeCode code);
  [[nodiscard]] const Counts& counts_in(int window) const;

  std::map<int, Counts> windows_;
  Counts total_;
  bool sees_kernel_ = false, has_native_samples_;
};

}  // namespace perfwrap::model
