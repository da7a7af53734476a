// Runs the user's command with the shim preloaded, and records it into a new RUN folder.
#pragma once

#include <functional>
#include <string>

#include "base/text.h"
#include "catalog/tasks.h"

namespace perfwrap::launch {

struct Request {
  Strings command;
  std::string run_folder;  // empty: choose a name
  std::string counters;    // empty: the default set
  int64_t max_size_bytes = int64_t{4} << 30;
  std::string stacks = "all", waits = "all";
  std::string directory;          // in which the command starts; empty: this one
  bool is_only_command = false;   // perfwrap will need neither stdin nor stdout again
  bool output_to_stderr = false;  // keeps stdout for perfwrap's own result
  bool is_quiet = false;
  bool may_rename = false;  // a folder that exists gets -2 and so on, and is no error
};

struct Outcome {
  std::string run_folder;    // empty if the command could not be started
  int exit_status = 0;       // as a shell would give it
  int signal = 0;            // that killed the command, or 0
  std::string problem;       // to tell the user, if anything went wrong
  bool has_stalled = false;  // the folder's disk did not answer, so reading it may hang
  int interruption = 0;      // a signal that asked perfwrap to stop meanwhile, or 0
  bool is_last = true;       // of the tasks that share the folder
};

// Throws Error only before the command has started, and then leaves nothing behind.
Outcome record(const Request& request);
// The same for one of a launcher's tasks, which all record into one folder.
Outcome record_task(const Request& request, const catalog::Task& task);
// Turns this process into the command. Returns only if that cannot be run.
Outcome run_unrecorded(const Strings& command);

// Does the work in a child process, so that no crash or signal ends perfwrap meanwhile. Returns
// whether it came to its end.
bool run_apart(const std::function<void()>& work);

// Ends this process by a signal, so that a shell's loop around it stops too.
[[noreturn]] void end_by(int signal);
// Ends this process as the command ended.
[[noreturn]] void end_like(const Outcome& outcome);

}  // namespace perfwrap::launch
