// Checks a node by a moment's recording of perfwrap itself, with the rules' own code.
#pragma once

#include "check/result.h"

namespace perfwrap::check {

// `yama` is kernel.yama.ptrace_scope. Throws Error if the recording has no process.
Result check_node(const Recording& recording, int64_t yama);

}  // namespace perfwrap::check
