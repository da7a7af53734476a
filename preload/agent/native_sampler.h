// Where one thread's native code is, from perf's cpu-clock. The kernel notes the address in a timer
// interrupt: the thread gets no signal and makes no call.
#pragma once

#include <vector>

#include "base/file.h"

namespace perfwrap::agent {

class NativeSampler {
 public:
  // On failure it is false, and errno says why.
  NativeSampler(int tid, int64_t period_ns);
  NativeSampler(const NativeSampler&) = delete;
  NativeSampler& operator=(const NativeSampler&) = delete;
  ~NativeSampler();

  explicit operator bool() const { return ring_ != nullptr; }

  // The addresses since the last call. The ring has room for 256.
  std::vector<uint64_t> take();

  [[nodiscard]] int64_t period_ns() const { return period_ns_; }
  void set_period(int64_t period_ns);

 private:
  File event_;
  void* ring_ = nullptr;
  int64_t period_ns_;
};

}  // namespace perfwrap::agent
