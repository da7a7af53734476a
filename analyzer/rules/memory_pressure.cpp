// memory-pressure: reclaim, swap or the OOM killer.

#include <cmath>

#include "analyzer/ledger/memory.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "base/clock.h"
#include "catalog/slurm.h"

namespace perfwrap::rules {
namespace {

using model::Shortage;

double limit_of(const Model& model, const Shortage& shortage) {
  return static_cast<double>(
      shortage.cgroup != kNone ? model.recording.cgroups[shortage.cgroup].limits.memory_limit_bytes
                               : model.recording.nodes[shortage.node].description.memory_bytes);
}

Text limit_text(const Model& model, const Shortage& shortage) {
  const std::string size = bytes_text(limit_of(model, shortage));
  if (shortage.cgroup == kNone)
    return phrase("{} has {} of memory in all.",
                  as_host(model.recording.nodes[shortage.node].description.host), size);
  return phrase("The cgroup {} limits it to {}.",
                as_path(model.recording.cgroups[shortage.cgroup].limits.path), size);
}

Fix more_memory(const Model& model, const Shortage& shortage) {
  const Text otherwise =
      phrase("Or use {}, which can change the results.",
             advice_on(model, {model.workers.list[0].process}, Topic::LessMemory).advice);
  const auto twice_mb = static_cast<int64_t>(std::ceil(2 * limit_of(model, shortage) / (1 << 20)));
  if (shortage.cgroup == kNone)
    return launch_fix("Run it on a machine with more free memory. " + otherwise);
  if (model.allocations[shortage.node].source == model::Allocation::Source::Slurm) {
    return launch_fix(
        "How much it needs is unknown, so try twice as much. " + otherwise,
        "#SBATCH " +
            catalog::doubled_memory_option(
                model.recording.processes[model.workers.list[0].process].program().settings,
                (twice_mb + 1) / 2));
  }
  return administrator_fix(phrase(
      "Raise the limit. How much it needs is unknown, so try twice as much: --memory={0}m for "
      "Docker, resources.limits.memory: {0}Mi for Kubernetes; elsewhere it needs an "
      "administrator. {1}",
      twice_mb, otherwise));
}

std::optional<Finding> find_kill(const Model& model, const std::vector<Shortage>& shortages) {
  // A cgroup's count is the job's own. The node's may be anyone's.
  constexpr double kLeastShareOfNode = 0.05;
  for (const Shortage& shortage : shortages) {
    const int victim = model::find_oom_victim(model.recording, shortage);
    if (victim == kNone) continue;
    const Process& process = model.recording.processes[victim];
    const auto bytes = static_cast<double>(std::max<int64_t>(process.totals.peak_memory_bytes, 0));
    if (shortage.reclaims <= 0 ||
        (shortage.cgroup == kNone && bytes < kLeastShareOfNode * limit_of(model, shortage)))
      continue;
    const WorkerId worker = model.workers.worker_of[process.threads[0]];
    return Finding{
        .summary =
            phrase("The job ran out of memory, and the kernel killed {}.",
                   worker != kNone && model.workers.list[worker].kind != model::WorkerKind::Thread
                       ? model.workers.list[worker].name
                       : program_name(process.program())),
        .evidence = {limit_text(model, shortage),
                     phrase("The OOM killer struck about {} into the run. The largest process that "
                            "vanished then was pid {}, last seen with {}.",
                            duration_text(
                                to_seconds(model.recording.threads[process.threads[0]].end_ns())),
                            process.pid, bytes_text(bytes))},
        .fix = more_memory(model, shortage)};
  }
  return std::nullopt;
}

Answer memory_pressure(const Situation& situation) {
  const Model& model = situation.model;
  const std::vector<Shortage> shortages =
      model::find_shortages(model.recording, INT64_MIN, INT64_MAX);
  if (auto kill = find_kill(model, shortages)) return Found{.finding = std::move(kill)};
  if (std::ranges::all_of(shortages,
                          [](const Shortage& each) { return each.reclaims + each.swap_ins <= 0; }))
    return Clear{};
  const model::Share stalled = model::short_of_memory(model);
  const model::Picked picked = model::pick(situation.trace, stalled);
  if (situation.is_slight(picked)) return Clear{};
  const RoleId role = main_role(model, picked.threads);
  const Shortage& worst = *std::ranges::max_element(shortages, {}, [](const Shortage& each) {
    return std::pair(each.reclaims > 0 && each.cgroup != kNone, each.reclaims + each.swap_ins);
  });
  double swap_ins = 0;
  for (const Shortage& each : shortages) swap_ins = std::max(swap_ins, each.swap_ins);
  Finding finding{
      .summary =
          phrase("{} {} because memory is short: the kernel frees pages and reads them back.",
                 role_does(model, role, "stall"), share_of_time(model, role, picked.threads)),
      .evidence = {limit_text(model, worst),
                   phrase("The kernel had to free memory {:.0f} times.", worst.reclaims)},
      .fix = more_memory(model, worst)};
  if (swap_ins > 0)
    finding.evidence.push_back(phrase("The node read {:.0f} pages back from swap.", swap_ins));
  return Found{model::scaled(stalled, 0), finding, std::nullopt, {0.7, 1.3}};
}

}  // namespace

extern const Rule kMemoryPressureRule{memory_pressure, kEvenQuickFailure};

}  // namespace perfwrap::rules
