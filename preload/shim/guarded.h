// Runs the shim's own work where the job may have left it nothing: in a signal handler with a few
// hundred bytes of stack, in a child of clone without thread-local data, or under a seccomp filter.
#pragma once

#include "preload/shim/seccomp.h"

namespace perfwrap::shim {

void run_guarded(void (*work)(const void*), const void* context, Permit::Doubt doubt);
// In a child of fork, which has none of the threads that were using a stack.
void forget_stacks();

// Calls `work` with a Permit, on a stack of the shim's and with signals blocked, or not at all. The
// work must use no thread-local data. This takes about 100 bytes of the caller's stack.
template <class Work>
void guarded(const Work& work, Permit::Doubt doubt = Permit::kRefuseInDoubt) {
  run_guarded([](const void* context) { (*static_cast<const Work*>(context))(); }, &work, doubt);
}

}  // namespace perfwrap::shim
