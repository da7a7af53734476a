// Records a process that is running already, and its descendants, into a new RUN folder.
#pragma once

#include "preload/launch/launch.h"

namespace perfwrap::launch {

// Of the request it takes the folder, the counters and the stacks. It records from before `watch`
// is called until that returns. Throws Error if the process is missing or someone else's, or cannot
// be recorded, and then leaves nothing behind. Returns the folder.
std::string attach(const Request& request, int pid, const std::function<void()>& watch);

// Returns when the time is up, the process has ended, or a signal asks perfwrap to stop.
void wait_out(int pid, double seconds);

}  // namespace perfwrap::launch
