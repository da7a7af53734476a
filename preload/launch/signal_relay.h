// Stands in for the user's command towards whoever started perfwrap: for signals, for job control
// and, as the first process of a container, for orphans.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>

#include "preload/launch/sentinel.h"

namespace perfwrap::launch {

// The signals by which a user or a scheduler asks a program to stop.
inline constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// One that perfwrap was started to ignore, as by nohup, asks nothing of it.
bool is_ignored(int signal);

// Start them just before the command: it would miss a signal that they had got earlier.
struct Sentinels {
  Sentinel in_group{Sentinel::kInOurGroup}, apart{Sentinel::kInOwnGroup};
};

// While it exists, signals meant for the command wait here instead of ending perfwrap.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // For the command's process: gives it the mask and dispositions that perfwrap was started with.
  static void restore();
  // Passes signals on until the child has ended. It is left a zombie, whose totals can still be
  // read.
  [[nodiscard]] siginfo_t wait_for(pid_t child, Sentinels& sentinels);
  // Reaps a helper of ours, which an interruption kills. Returns whether it ended by itself.
  [[nodiscard]] bool outlive(pid_t helper);
  // One of kInterruptions that has come so far, or 0.
  [[nodiscard]] int interruption() const;

 private:
  sigset_t held_{}, mask_before_{}, received_{};
};

}  // namespace perfwrap::launch
