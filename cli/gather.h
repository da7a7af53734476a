// Brings the results of an srun's nodes to its first task, through a folder that they share.
#pragma once

#include "check/result.h"

namespace perfwrap::cli {

// One task of each node does the checking.
bool is_spare_task();

// What this task should print: its own result outside srun, everyone's on the first node, and
// nothing on a node whose result was taken there.
std::optional<check::Result> gather(check::Result own);

}  // namespace perfwrap::cli
