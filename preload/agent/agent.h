// The agent's main loop: sleeps on the journal's doorbell, empties the MPI rings, samples, writes.
#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "base/text.h"

namespace perfwrap::agent {

struct Options {
  std::string journal_path, run_folder, counters, stacks, marks_path;
  int64_t max_size_bytes = 0;
  std::optional<int64_t> waits_from_ns;  // the start of the run, unless waits are not recorded
  int launcher_pid = 0;                  // 0 for an agent that the shim started
  int attached_pid = 0;                  // a process to follow that knows nothing of perfwrap

  // All agents of a run have it in their journal's name, between the prefix and the scope.
  [[nodiscard]] std::string_view run_id() const {
    const std::string_view name = base_name(journal_path);
    const std::string_view unscoped = name.substr(0, name.rfind('.'));
    return unscoped.substr(unscoped.rfind('.') + 1);
  }
};

// Returns when the command has ended or, without a launcher, when the job's last process here has.
// A change of `urgent`, from a signal handler, makes it write at once.
void run(const Options& options, const volatile std::sig_atomic_t& urgent);

}  // namespace perfwrap::agent
