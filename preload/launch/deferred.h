// A recording that starts later, in a Slurm task that perfwrap does not start itself: the script of
// `perfwrap sbatch`, or any task under a site's prolog. The task's environment carries the request,
// and the shim there turns the task into perfwrap.
#pragma once

#include "preload/launch/environment.h"
#include "preload/launch/launch.h"

namespace perfwrap::launch {

// Adds the variables that do so. With `keeps_mask` the command gets this process's CPU mask,
// whatever a library of the task has made of it by then.
void defer(Environment& environment, const Request& request, bool keeps_mask);

// From the words that follow kDeferredOption. It takes those variables out of this process again.
Request take_up_deferred(const Strings& words);

}  // namespace perfwrap::launch
