// Starting other programs.
#pragma once

#include <sys/types.h>

#include <functional>

#include "base/text.h"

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

// For a helper of ours before its exec: it must not hold the job's pipes open. Its
// standard output becomes `output_fd`, or /dev/null for -1.
void release_files(int output_fd);

// For perfwrap once its last command runs, which may close a pipe to tell the other end something.
// It keeps only standard error, for the verdict.
void release_inherited_files();

// Reaps the child if it ends in time.
bool wait_with_deadline(pid_t child, int64_t timeout_ns, int* status = nullptr);

}  // namespace perfwrap::launch
