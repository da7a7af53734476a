#include "analyzer/site/risk.h"

#include <fmt/core.h>

namespace perfwrap::site {

Finding as_finding(const Risks& risks) {
  Finding finding{.summary = risks[0].summary, .evidence = risks[0].evidence, .fix = risks[0].fix};
  for (size_t at = 1; at < risks.size(); ++at) {
    const Fix& fix = risks[at].fix;
    finding.evidence.push_back(phrase("Also: {} {}{}", risks[at].summary, fix.advice,
                                      fix.paste.empty() ? "" : " `" + fix.paste + "`."));
  }
  return finding;
}

Fix fix_at(const Site& site, const FixWords& words) {
  const std::array<const Fix*, model::kPlatformNames.size()> by_platform = {
      &words.elsewhere, &words.slurm,      &words.elsewhere, &words.docker,
      &words.apptainer, &words.kubernetes, &words.determined};
  const Fix& own = *by_platform[static_cast<size_t>(site.platform)];
  return own.advice.empty() ? words.elsewhere : own;
}

Fix determined_fix(const std::string& entry) {
  return administrator_fix("Have this added to Determined's master.yaml:",
                           "task_container_defaults: {" + entry + "}");
}

Fix option_fix(const char* command, const std::string& option) {
  return launch_fix(fmt::format("Add this to {}:", command), option);
}

}  // namespace perfwrap::site
