// What starting a job and attaching to one share.
#pragma once

#include "preload/launch/environment.h"
#include "preload/launch/launch.h"
#include "preload/launch/run_folder.h"

namespace perfwrap::launch {

std::string random_id();
// perfwrap's own, with the variables that tell the shim and the agents what to do.
Environment recording_environment(const Request& request, const RunFolder& folder,
                                  const std::string& run_id);
// What the spool says of any command. `attached_pid` is 0 for one that perfwrap starts.
spool::Launch describe_command(Strings command, std::string directory, Strings environment,
                               int attached_pid);

}  // namespace perfwrap::launch
