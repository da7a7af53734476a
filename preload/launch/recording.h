// What starting a job and attaching to one share.
#pragma once

#include "preload/launch/environment.h"
#include "preload/launch/launch.h"
#include "preload/launch/run_folder.h"

namespace perfwrap::launch {

std::string random_id();
// perfwrap's own, with the variables that tell the shim and the agents what to do. Tasks that share
// a run give its start, and have no agent of their own.
Environment recording_environment(const Request& request, const RunFolder& folder,
                                  const std::string& run_id,
                                  std::optional<int64_t> shared_start_epoch_ns = std::nullopt);
// What the spool says of any command. `attached_pid` is 0 for one that perfwrap starts.
spool::Launch describe_command(Strings command, std::string directory, Strings environment,
                               int attached_pid);

}  // namespace perfwrap::launch
