#include "analyzer/rules/situation.h"

#include <algorithm>
#include <cmath>

#include "analyzer/ledger/occupancy.h"
#include "catalog/tasks.h"

namespace perfwrap::rules {

namespace {

bool job_sets(const Model& model, const std::string& name) {
  const auto given = find_setting(model.recording.launch.settings, name);
  return std::ranges::any_of(model.workers.list, [&](const auto& worker) {
    const auto got = model.recording.processes[worker.process].setting(name);
    return got && got != given;
  });
}

}  // namespace

double Situation::gain_of(const model::Change& change) const {
  return wall_s / model::replay_with(trace, change).wall_s;
}

double Situation::saved_s_by(const model::Change& change) const {
  return wall_s - model::replay_with(trace, change).wall_s;
}

model::Doubt Situation::doubt_between(const model::Change& likely,
                                      const model::Change& best) const {
  return doubt_between(gain_of(likely), gain_of(best));
}

model::Doubt Situation::doubt_between(double likely_gain, double best_gain) {
  // A doubt is a share of the smaller of what is saved and what is left.
  const double at_stake = std::clamp(likely_gain - 1, model::kSlightShare, 1.0);
  return {1, 1 + std::max(best_gain / likely_gain - 1, 0.0) / at_stake};
}

bool Situation::is_slight(const model::Picked& picked) const {
  return picked.seconds < model::kSlightShare * wall_s;
}

bool Situation::has_blamed(const Where& where) const {
  return std::ranges::any_of(so_far.findings, [&](const Finding& finding) {
    return !finding.where.empty() && finding.where.function == where.function &&
           (!where.function.empty() || finding.where.role == where.role);
  });
}

Fix Situation::run_instead(const Text& advice, const Strings& new_command) const {
  const spool::Launch& launch = model.recording.launch;
  const bool is_script = catalog::is_batch_script(launch.command);
  if ((is_script || launch.tasks > 0) && new_command == launch.command) {
    std::string line = "export";
    for (const auto& [name, value] : env) line += " " + name + "=" + shell_quote(value);
    return {advice + (is_script ? " In the batch script, before the line that starts the job:"
                                : " Before the launcher's line:"),
            line, Needs::Launch, env};
  }
  Fix fix = launch_fix(advice, line_to_run(env, new_command));
  fix.env = env;
  if (new_command != model.recording.launch.command) fix.command = new_command;
  return fix;
}

Fix Situation::run_with(const Text& advice, Variables more) const {
  // What the job sets for itself wins over the environment that it is started with.
  Strings edited = command;
  Strings in_script;
  for (const auto& [name, value] : more) {
    const std::string prefix = name + "=";
    const auto word =
        std::ranges::find_if(edited, [&](auto& each) { return each.starts_with(prefix); });
    if (word != edited.end()) {
      *word = prefix + value;
    } else if (job_sets(model, name)) {
      in_script.push_back(prefix + value);
    }
  }
  if (!in_script.empty()) {
    return {advice + " The job sets this itself, in a script or in its code. Change it there to:",
            join(in_script, " ")};
  }
  more.insert(env.begin(), env.end());
  return Situation{model, so_far, command, more}.run_instead(advice, edited);
}

Fix Situation::run_on(const Text& advice, const CpuSet& cpus) const {
  if (catalog::is_batch_script(command))
    return launch_fix(advice + " In the batch script, before the line that starts the job:",
                      "taskset -cp " + cpus.text() + " $$");
  Strings pinned = {"taskset", "-c", cpus.text()};
  pinned.insert(pinned.end(), command.begin(), command.end());
  return run_instead(advice, pinned);
}

int Situation::usable_cpus(NodeId node) const {
  const int allocated = std::max(model.allocations[node].cpus.size(), 1);
  const auto quota =
      so_far.finding_of("cpu-quota") != nullptr ? std::nullopt : model::quota_on(model, node);
  return quota ? static_cast<int>(std::clamp<double>(std::ceil(*quota), 1, allocated)) : allocated;
}

void Situation::apply(const Fix& fix) {
  if (fix.command) command = *fix.command;
  for (const auto& [name, value] : fix.env) env[name] = value;
}

}  // namespace perfwrap::rules
