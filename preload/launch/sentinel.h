// Tells a signal for perfwrap alone from one that its whole process group or Slurm step got. The
// command has the second kind already, and many programs take a repeat for "end at once".
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <vector>

#include "base/file.h"

namespace perfwrap::launch {

// An idle process beside the command, in which such signals stay pending until it is asked.
class Sentinel {
 public:
  struct Signal {
    int number = 0;
    pid_t sender = 0;  // 0 for the kernel
    static Signal of(const siginfo_t& info) {
      const bool has_sender =
          info.si_code == SI_USER || info.si_code == SI_QUEUE || info.si_code == SI_TKILL;
      return {info.si_signo, has_sender ? info.si_pid : 0};
    }
    bool operator==(const Signal&) const = default;
  };
  using Answer = std::array<Signal, 64>;  // a number of 0 ends it

  enum Group : bool { kInOurGroup, kInOwnGroup };
  explicit Sentinel(Group group);
  Sentinel(const Sentinel&) = delete;
  Sentinel& operator=(const Sentinel&) = delete;
  ~Sentinel();

  // Whether it has got this signal too. Each counts once. False if that cannot be told.
  bool also_got(Signal signal);

 private:
  void ask();

  pid_t pid_ = -1;
  File socket_;
  std::vector<Signal> seen_;
};

}  // namespace perfwrap::launch
