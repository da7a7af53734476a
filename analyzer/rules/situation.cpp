#include "analyzer/rules/situation.h"

#include <algorithm>
#include <cmath>

#include "analyzer/model/occupancy.h"

namespace perfwrap::rules {

Fix paste_fix(const std::string& advice, const std::string& paste) {
  return {.text = advice + "\n" + paste, .paste = paste};
}

Fix Situation::run_instead(const std::string& advice, const Strings& new_command) const {
  std::string line;
  for (const auto& [name, value] : env) line += name + "=" + shell_quote(value) + " ";
  Fix fix = paste_fix(advice, line + shell_command(new_command));
  fix.env = env;
  if (new_command != model.recording.launch.command) fix.command = new_command;
  return fix;
}

Fix Situation::run_with(const std::string& advice, std::map<std::string, std::string> more) const {
  more.insert(env.begin(), env.end());
  return Situation{model, command, more}.run_instead(advice, command);
}

Fix Situation::run_on(const std::string& advice, const CpuSet& cpus) const {
  Strings pinned = {"taskset", "-c", cpus.text()};
  pinned.insert(pinned.end(), command.begin(), command.end());
  return run_instead(advice, pinned);
}

int Situation::usable_cpus(int node) const {
  const int allocated = std::max(model.allocations[node].cpus.size(), 1);
  const auto quota =
      changes.has(model::Change::LiftQuota) ? std::nullopt : model::quota_on(model, node);
  return quota ? static_cast<int>(std::clamp<double>(std::ceil(*quota), 1, allocated)) : allocated;
}

void Situation::apply(const Fix& fix) {
  if (fix.command) command = *fix.command;
  for (const auto& [name, value] : fix.env) env[name] = value;
}

}  // namespace perfwrap::rules
