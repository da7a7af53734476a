#include "analyzer/site/site.h"

#include <fmt/core.h>

#include "analyzer/rules/situation.h"

namespace perfwrap::site {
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

Finding as_finding(const Risks& risks) {
  Finding finding{.summary = risks[0].summary,
                  .evidence = risks[0].evidence,
                  .basis = "measured",
                  .fix = risks[0].fix};
  for (size_t at = 1; at < risks.size(); ++at) {
    const Fix& fix = risks[at].fix;
    finding.evidence.push_back(fmt::format("Also: {} {}{}", risks[at].summary, fix.advice(),
                                           fix.paste.empty() ? "" : " `" + fix.paste + "`."));
  }
  return finding;
}

Fix fix_at(const Site& site, const FixWords& words) {
  const std::array<const Fix*, kPlatformNames.size()> by_platform = {
      &words.elsewhere, &words.slurm,      &words.elsewhere, &words.docker,
      &words.apptainer, &words.kubernetes, &words.determined};
  const Fix& own = *by_platform[static_cast<size_t>(site.platform)];
  return own.text.empty() ? words.elsewhere : own;
}

Fix determined_fix(const std::string& entry) {
  return rules::administrator_fix("Have this added to Determined's master.yaml:",
                                  "task_container_defaults: {" + entry + "}");
}

Fix option_fix(const char* command, const std::string& option) {
  return rules::launch_fix(fmt::format("Add this to {}:", command), option);
}

bool is_turned_on(std::string_view value) {
  const std::string lower = lower_case(trim(value));
  return !lower.empty() && lower != "0" && lower != "false" && lower != "no" && lower != "off";
}

}  // namespace perfwrap::site
