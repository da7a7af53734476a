// memory-pressure: reclaim, swap or the OOM killer.
#include <fmt/core.h>

#include <cmath>

#include "analyzer/model/memory.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"

namespace perfwrap::rules {
namespace {

using model::Shortage;

double limit_of(const Model& model, const Shortage& shortage) {
  return static_cast<double>(
      shortage.cgroup != kNone ? model.recording.cgroups[shortage.cgroup].limits.memory_limit_bytes
                               : model.recording.nodes[shortage.node].description.memory_bytes);
}

std::string limit_text(const Model& model, const Shortage& shortage) {
  const std::string size = bytes_text(limit_of(model, shortage));
  if (shortage.cgroup == kNone)
    return fmt::format("{} has {} of memory in all.",
                       model.recording.nodes[shortage.node].description.host, size);
  return fmt::format("The cgroup {} limits it to {}.",
                     model.recording.cgroups[shortage.cgroup].limits.path, size);
}

Fix more_memory(const Model& model, const Shortage& shortage) {
  const std::string otherwise =
      "Or use fewer workers, smaller batches or a smaller replay buffer, which can change the "
      "results.";
  const auto twice_mb = static_cast<int64_t>(std::ceil(2 * limit_of(model, shortage) / (1 << 20)));
  if (shortage.cgroup == kNone)
    return launch_fix("Run it on a machine with more free memory. " + otherwise);
  if (model.allocations[shortage.node].source == model::Allocation::Source::Slurm) {
    return launch_fix("How much it needs is unknown, so try twice as much. " + otherwise,
                      fmt::format("#SBATCH --mem={}M", twice_mb));
  }
  return administrator_fix(fmt::format(
      "Raise the limit. How much it needs is unknown, so try twice as much: --memory={0}m for "
      "Docker, "
      "resources.limits.memory: {0}Mi for Kubernetes; elsewhere it needs an administrator. {1}",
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
    const int worker = model.workers.worker_of[process.threads[0]];
    return Finding{
        .summary =
            fmt::format("The job ran out of memory, and the kernel killed {}.",
                        worker != kNone && !model.workers.list[worker].name.starts_with("thread ")
                            ? model.workers.list[worker].name
                            : program_name(process.program())),
        .evidence = {limit_text(model, shortage),
                     fmt::format(
                         "The OOM killer struck about {} into the run. The largest process that "
                         "vanished then was pid {}, last seen with {}.",
                         duration_text(static_cast<double>(
                                           model.recording.threads[process.threads[0]].end_ns()) /
                                       1e9),
                         process.pid, bytes_text(bytes))},
        .basis = kMeasured,
        .fix = more_memory(model, shortage)};
  }
  return std::nullopt;
}

}  // namespace

Answer memory_pressure(const Situation& situation) {
  using model::kForMemory;
  const Model& model = situation.model;
  const std::vector<Shortage> shortages =
      model::find_shortages(model.recording, INT64_MIN, INT64_MAX);
  if (auto kill = find_kill(model, shortages)) return Found{.finding = std::move(kill)};
  if (shortages.empty() || is_negligible(model, kForMemory)) return Clear{};
  const Shortage& worst = *std::max_element(
      shortages.begin(), shortages.end(), [](const Shortage& a, const Shortage& b) {
        return std::pair(a.reclaims > 0 && a.cgroup != kNone, a.reclaims + a.swap_ins) <
               std::pair(b.reclaims > 0 && b.cgroup != kNone, b.reclaims + b.swap_ins);
      });
  double swap_ins = 0;
  for (const Shortage& each : shortages) swap_ins = std::max(swap_ins, each.swap_ins);
  Finding finding{
      .summary = fmt::format(
          "{} {} because memory is short: the kernel frees pages and reads them back.",
          team_does(model.delays.worst_team(kForMemory), "stall"), share_of_run(model, kForMemory)),
      .evidence = {limit_text(model, worst),
                   fmt::format("The kernel had to free memory {:.0f} times.", worst.reclaims)},
      .basis = kMeasured,
      .fix = more_memory(model, worst)};
  if (swap_ins > 0)
    finding.evidence.push_back(fmt::format("The node read {:.0f} pages back from swap.", swap_ins));
  return Found{.finding = finding, .saving = saving_of(model, kForMemory, 0.7, 1.3)};
}

}  // namespace perfwrap::rules
