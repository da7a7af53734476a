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

// Whether the job may use one hyperthread of each core, although Slurm counts them all as its CPUs.
bool uses_one_thread_of_core(const Strings& settings);

// Slurm refuses or drops an option beside another that asks for the same thing. So these have the
// form that the job with these settings has used.
std::string cpus_option(const Strings& settings, int64_t cpus_per_task, int64_t tasks_on_node);
std::string memory_option(const Strings& settings, int64_t node_megabytes, int64_t cpus_on_node);
// Twice what it asked for by the CPU or the GPU, or else twice `limit_megabytes`.
std::string doubled_memory_option(const Strings& settings, int64_t limit_megabytes);
// It overrules a --hint, and unlike that is never dropped.
inline constexpr const char* kWholeCoresOption = "--threads-per-core=1";

}  // namespace perfwrap::catalog
