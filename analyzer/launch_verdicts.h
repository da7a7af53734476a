// A verdict for each launch of a script, and the one for the whole run that sums them up.
#pragma once

#include "analyzer/ingest/recording.h"
#include "schemas/finding.h"

namespace perfwrap {

// None if the run is to be judged as one. Threads and spans of time are the whole recording's.
std::vector<LaunchVerdict> judge_launches(const Recording& recording);

// Each rule speaks of the launch where it found most, with its gain as a part of the whole run.
Verdict sum_up(const std::vector<LaunchVerdict>& launches, double wall_s);

}  // namespace perfwrap
