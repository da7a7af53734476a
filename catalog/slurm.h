// What Slurm's variables say about the job's allocation.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"

namespace perfwrap::catalog {

// "node[01-03,7],gpu1" as single names. Empty if it cannot be read.
Strings expand_host_list(std::string_view list);

// The sum of a list such as "28(x2),14". Nothing if it cannot be read.
std::optional<int64_t> sum_of_counts(std::string_view counts);

// The CPUs that the job has on the node where a process with these settings ran.
// Nothing outside a job, and on a login node.
std::optional<int> slurm_cpus_on_node(const Strings& settings, const std::string& host);

}  // namespace perfwrap::catalog
