// Tells a signal for perfwrap alone from one that its whole process group or Slurm step got. The
// command has the second kind already, and many programs take a repeat for "end at once".
#pragma once

#include <sys/types.h>

namespace perfwrap::launch {

// An idle process beside the command, in which such signals stay pending.
class Witness {
 public:
  // They must be blocked already.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  // Waits a moment for the signal to come there too. False if that cannot be told.
  bool also_got(int signal);

 private:
  void start();
  void stop();

  pid_t pid_ = -1;
};

}  // namespace perfwrap::launch
