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
// Empty if the environment does not say.
std::string user_name();

}  // namespace perfwrap::launch
