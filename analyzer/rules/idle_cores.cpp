// idle-cores: too few workers for the allocation. A finding only where a whole pool is saturated or
// the CPUs were requested from a scheduler; a serial program on a laptop gets a note.

#include <algorithm>
#include <cmath>

#include "analyzer/ledger/masks.h"
#include "analyzer/ledger/occupancy.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/mask_advice.h"
#include "analyzer/rules/rule.h"
#include "analyzer/stacks/hot_spots.h"

namespace perfwrap::rules {
namespace {

// A job that hardly computes has no use for more cores.
constexpr double kComputingShare = 0.3;

// Nodes that Slurm gave the job, and on which no worker ran.
int unused_nodes(const Model& model, int used) {
  const Process& worker = model.recording.processes[model.workers.list[0].process];
  const auto allocated = parse_integer(worker.setting(catalog::kSlurmNodeCount).value_or(""));
  return model.recording.complete
             ? static_cast<int>(std::clamp<int64_t>(allocated.value_or(0) - used, 0, INT32_MAX))
             : 0;
}

// A pool that sizes itself by its mask never queues, so binding finds nothing; yet the mask is the
// cause.
void blame_mask(const Situation& situation, Finding& finding) {
  const Model& model = situation.model;
  const model::Worker& first = model.workers.list[0];
  const Process& process = model.recording.processes[first.process];
  if (situation.so_far.finding_of("binding") != nullptr || process.world_size > 1) return;
  CpuSet reach;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    const CpuSet* mask = model::usual_mask(model.recording.threads[thread]);
    if (model.workers.is_active[thread] && mask != nullptr &&
        model.recording.process_of(thread).node == process.node) {
      reach.add(*mask);
    }
  }
  const Thread& thread = model.recording.threads[first.threads[0]];
  const CpuSet* own = model::usual_mask(thread);
  const Node& node = model.recording.nodes[process.node];
  // Workers that are pinned one by one say nothing about how the pool was sized.
  if (own == nullptr || *own != reach ||
      node.cores_in(reach) >= node.cores_in(model.allocations[process.node].offered)) {
    return;
  }
  finding.evidence.push_back(phrase(
      "The job may use only {}, and many libraries size their pool by that.", cpus_text(reach)));
  explain_mask(situation, first.threads[0], (thread.start_ns() + thread.end_ns()) / 2, finding);
  finding.fix = after("More workers need a wider mask first.", finding.fix);
}

void name_function(const Model& model, Finding& finding) {
  Weights threads;
  for (const ThreadId thread : model.workers.list[0].threads)
    threads[thread] = model.ledger.threads[thread].cpu_s();
  const auto spot = model::hottest_of(model, threads, {});
  if (!spot || 2 * spot->share < 1) return;
  finding.evidence.insert(
      finding.evidence.begin() + 1,
      phrase("{} of its work was in {}.", percent_text(spot->share, 1), hot_spot_text(*spot)));
}

Fix divide_fix(const Model& model, int cores, const Text& release) {
  const ThreadId thread = model.workers.list[0].threads[0];
  const RoleId role = model.roles.of[thread];
  Fix fix = advice_on(model,
                      {model.workers.list[0].process, thread,
                       role != kNone ? &model.roles.list[role].stacks : nullptr},
                      Topic::Divide, cores);
  fix.advice = release + fix.advice;
  return fix;
}

// One more rank would need one more GPU.
bool is_bound_to_devices(const Situation& situation) {
  const Model& model = situation.model;
  const model::Worker& first = model.workers.list[0];
  return situation.so_far.said_by("busy-device") != nullptr ||
         (first.is_task && !model.devices[first.process].empty());
}

Answer idle_cores(const Situation& situation) {
  const Model& model = situation.model;
  // Each node's mean while its workers run.
  struct Use {
    double weight = 0, threads = 0, free_cores = 0, saturated = 0;
  };
  std::map<int, Use> uses;
  double absent_s = 0;
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    const model::Occupancy occupancy = model::measure_occupancy(model, node, window);
    const double weight = occupancy.busy_workers;
    absent_s += occupancy.absent * model.ledger.windows.length_s;
    Use& use = uses[node];
    use = {use.weight + weight, use.threads + weight * (occupancy.threads + occupancy.absent),
           use.free_cores + weight * occupancy.free_cores,
           use.saturated + (occupancy.saturated ? weight : 0)};
  });
  double threads = 0;
  double free_cores = 0;
  bool saturated = false;
  bool scheduled = false;
  for (const auto& [node, use] : uses) {
    if (use.weight <= 0) continue;
    threads += use.threads / use.weight;
    free_cores += use.free_cores / use.weight;
    saturated = saturated || use.saturated > use.weight / 2;
    scheduled = scheduled || model.allocations[node].source != model::Allocation::Source::Machine;
  }
  const model::Account account = model.workers_account();
  const model::PoolShape shape = model::pool_shape(model.recording, model.workers);
  const int workers = shape.workers * shape.pools;
  const auto idle = static_cast<int>(std::lround(free_cores - std::max(threads, 1.0)));
  const int spare_nodes = unused_nodes(model, count_of(uses));
  if (account.runnable_s() < kComputingShare * model.wall_s() || (idle < 1 && spare_nodes == 0))
    return Clear{};

  const Text nodes_text =
      phrase("Slurm gave the job {} on which no worker ran.", count_text(spare_nodes, "more node"));
  if (idle < 1) {
    return Found{
        .note = Finding{.summary = nodes_text,
                        .basis = Basis::UpperBound,
                        .fix = launch_fix("A pool stays on the node where it starts. Ask for fewer "
                                          "nodes, or start tasks on all of them with srun.")}};
  }
  const auto has_found = [&](const char* rule) {
    return situation.so_far.finding_of(rule) != nullptr;
  };
  // Those have said why the work that is split does not fill the cores.
  const bool is_explained =
      has_found("taking-turns") || has_found("imbalance") ||
      (has_found("serial-bottleneck") && !model.openmp.empty()) ||
      (workers == 1 ? has_found("idle-device") : has_found("lock-contention"));
  if (is_explained && !scheduled && (workers == 1 || !saturated)) return Clear{};
  const auto cores = static_cast<int>(std::lround(free_cores));
  const int fitting =
      std::max(workers * cores / std::max(static_cast<int>(std::lround(threads)), 1), workers + 1);
  Finding finding{
      .summary = phrase("{} {} {} of the {} idle.", model::workers_text(model.workers, workers),
                        workers == 1 ? "leaves" : "leave", idle,
                        count_text(cores, "core") + (scheduled ? " that you asked for" : "")),
      .evidence = {phrase("{} busy {} of the time.", workers == 1 ? "It was" : "They were",
                          percent_text(account.runnable_s(), account.alive_s() + absent_s)),
                   "More workers help only if the work can be split further."},
      .basis = Basis::UpperBound};
  if (is_bound_to_devices(situation)) {
    finding.evidence = {"More workers would need more GPUs."};
    finding.fix = launch_fix("Ask for fewer cores, which costs less and starts sooner.");
    return scheduled ? Answer(Found{.note = finding}) : Clear{};
  }
  if (spare_nodes > 0) finding.evidence.push_back(nodes_text);
  if (workers == 1) name_function(model, finding);
  const Text release = scheduled ? "Ask for fewer cores, which costs less and starts sooner. " : "";
  finding.fix = workers > 1 || model.workers.list[0].kind != model::WorkerKind::Process
                    ? pool_size_fix(situation, fitting, release)
                    : divide_fix(model, cores, release);
  if (workers == 1 && has_found("idle-device")) {
    finding.fix = launch_fix(release + "Keep those that the fix of idle-device needs.");
  } else if (saturated || workers == 1) {
    blame_mask(situation, finding);
  } else {
    finding.fix = launch_fix(
        release +
        "The workers are not busy all the time, so more of them would probably not help.");
  }
  if (!saturated && !scheduled) return Found{.note = finding};
  std::vector<int> active;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (model.workers.is_active[thread]) active.push_back(thread);
  }
  const model::Change more =
      model::divided(model::in_threads(active) * model::on_cpu() * model::at_work(),
                     free_cores / std::max(threads, 1.0), true);
  Found found{more + model::with_wide_masks(), finding, finding, {0, 1}};
  if (!saturated) found.likely_gain = 1;
  return found;
}

}  // namespace

extern const Rule kIdleCoresRule{idle_cores, kSomeWork, kFaultOfLaunch, Rule::kNoLoss};

}  // namespace perfwrap::rules
