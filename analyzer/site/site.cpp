#include "analyzer/site/site.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

Platform platform_of(const Recording& recording, const Process& process,
                     const spool::Surroundings& seen) {
  if (process.setting(catalog::kInDetermined)) return Platform::Determined;
  if (process.setting(catalog::kInKubernetes)) return Platform::Kubernetes;
  if (seen.container == "apptainer" || process.setting(catalog::kInApptainer))
    return Platform::Apptainer;
  // A mark that the agent sees too is not that of the container which the job entered.
  const int outer = recording.agents[process.agent].surroundings;
  if (seen.is_apart != 0 &&
      (seen.container.empty() ||
       (outer != kNone && recording.surroundings[outer].seen.container == seen.container)))
    return Platform::Container;
  if (seen.is_apart == 0 && process.setting(catalog::kSlurmJob)) return Platform::Slurm;
  if (!seen.container.empty()) return Platform::Docker;
  return seen.has_real_capabilities != 0 ? Platform::Machine : Platform::Container;
}

}  // namespace

Site::Site(const Recording& recording, int index)
    : process(recording.processes[index]),
      node(recording.nodes[process.node]),
      around(process.surroundings != kNone ? recording.surroundings[process.surroundings]
                                           : Surroundings()),
      is_known(process.surroundings != kNone),
      platform(platform_of(recording, process, around.seen)) {}

int Site::count_devices(std::string_view start) const {
  const Strings& all = around.seen.devices;
  return static_cast<int>(
      std::ranges::count_if(all, [&](const std::string& name) { return name.starts_with(start); }));
}

}  // namespace perfwrap::model
