// Starting other programs, and standing in for the user's command towards whoever started perfwrap.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>

#include "common/text.h"
#include "preload/launch/witness.h"

namespace perfwrap::launch {

struct Started {
  pid_t pid = -1;
  int error = 0;  // errno of the fork or exec that failed
};

// As exec takes them.
std::vector<char*> pointers_to(const Strings& strings);

// `prepare` runs in the child before the exec. The program is looked up in PATH.
Started start(const Strings& command, const Strings& environment,
              const std::function<void()>& prepare);

// For a helper of ours before its exec: it must not hold the job's pipes open.
void let_go_of_files(int output_fd = -1);

// The signals by which a user or a scheduler asks a program to stop.
inline constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// One that perfwrap was started to ignore, as by nohup, asks nothing of it.
bool is_ignored(int signal);

// While it exists, signals meant for the command wait here instead of ending perfwrap.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // For the command's process: gives it the mask and dispositions that perfwrap was started with.
  void restore() const;
  // Passes signals on until the child has ended. It is left a zombie, whose totals can still be
  // read.
  [[nodiscard]] siginfo_t wait_for(pid_t child, Witness& witness);
  // Reaps a helper of ours, which an interruption kills. Returns whether it ended by itself.
  [[nodiscard]] bool outlive(pid_t helper);
  // One of kInterruptions that has come so far, or 0.
  [[nodiscard]] int interruption() const;

 private:
  sigset_t relayed_{}, mask_before_{}, received_{};
};

// Reaps the child if it ends in time.
bool wait_with_deadline(pid_t child, int64_t timeout_ns, int* status = nullptr);

}  // namespace perfwrap::launch
