#include "analyzer/model/site.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

Platform platform_of(const Recording& recording, const Process& process,
                     const spool::Surroundings& seen) {
  if (process.setting("DET_TASK_TYPE")) return Platform::Determined;
  if (process.setting("KUBERNETES_SERVICE_PORT")) return Platform::Kubernetes;
  if (seen.container == "apptainer" || process.setting("APPTAINER_NAME") ||
      process.setting("SINGULARITY_NAME"))
    return Platform::Apptainer;
  // A mark that the agent sees too is not that of the container which the job entered.
  const int outer = recording.agents[process.agent].surroundings;
  if (seen.is_apart != 0 &&
      (seen.container.empty() ||
       (outer != kNone && recording.surroundings[outer].seen.container == seen.container)))
    return Platform::Container;
  if (seen.is_apart == 0 && process.setting("SLURM_JOB_ID")) return Platform::Slurm;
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
  return static_cast<int>(std::count_if(
      all.begin(), all.end(), [&](const std::string& name) { return name.starts_with(start); }));
}

bool is_ascend(const Site& site) {
  const Strings& open = site.process.open_devices;
  const bool is_numbered = site.process.setting("RANK_ID") && site.process.setting("RANK_SIZE");
  return site.process.setting("RANK_TABLE_FILE") || site.process.setting("ASCEND_DEVICE_ID") ||
         (is_numbered && (site.process.setting("JOB_ID") || site.process.setting("DEVICE_ID") ||
                          site.count_devices("davinci") > 0)) ||
         std::any_of(open.begin(), open.end(),
                     [](const std::string& name) { return name.starts_with("davinci"); });
}

std::string ascend_device(const Process& process) {
  for (const char* name : {"ASCEND_DEVICE_ID", "DEVICE_ID"}) {
    std::string value(trim(process.setting(name).value_or("")));
    if (!value.empty()) return value;
  }
  return "0";
}

}  // namespace perfwrap::model
