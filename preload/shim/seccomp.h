// A seccomp filter may kill a process for a system call that its program never makes, and nobody
// can ask which calls a filter allows. So under one that the job has installed, the shim makes
// none. The agent goes on sampling such a process from outside.
#pragma once

#include <cstdint>

namespace perfwrap::shim {

// As the process joins, before any other system call. `trusted_filters` is how many the launcher
// runs under, such as Docker's. False if there are more, or if that cannot be told.
bool starts_unconfined(int64_t trusted_filters);
// Whether the process has installed a filter since.
bool has_installed_filter();
// In a child of fork, which has none of the threads that held a Permit.
void forget_permits();

// If true, the holder may make system calls: another thread that installs a filter waits for it.
// Async-signal-safe, and uses no thread-local data.
class Permit {
 public:
  // A program forgoes new privileges before it installs a filter, which it may then do by a raw
  // system call, unseen. But container runtimes do so too, and install none.
  enum Doubt : bool { kRefuseInDoubt, kGrantInDoubt };

  explicit Permit(Doubt doubt = kRefuseInDoubt);
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;
  ~Permit();
  explicit operator bool() const { return is_granted_; }

 private:
  bool is_granted_;
};

}  // namespace perfwrap::shim
