// What a blocked thread waits for. The kernel function that it sleeps in tells as a rule, and
// anyone may read that. Where it does not, the system call does, which takes the right to trace the
// thread.
#pragma once

#include <functional>

#include "preload/agent/proc.h"

namespace perfwrap::agent {

struct WaitKind {
  spool::State state = spool::State::Unknown;
  bool may_be_outside = false;  // in a poll or on the network, so perhaps for nothing of the job's
};

// Each is asked only if it is needed.
struct WaitSources {
  std::function<std::optional<SystemCall>()> call;
  std::function<std::string(uint64_t descriptor)> file;  // as /proc/PID/fd names it
};

// `state` is the letter of /proc/PID/stat.
WaitKind classify_wait(char state, const std::string& wchan, const WaitSources& sources);

}  // namespace perfwrap::agent
