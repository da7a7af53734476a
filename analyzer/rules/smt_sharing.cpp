// smt-sharing: busy workers share physical cores.

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/ledger/occupancy.h"
#include "analyzer/rules/mask_advice.h"
#include "analyzer/rules/rule.h"
#include "catalog/slurm.h"

namespace perfwrap::rules {
namespace {

// A busy thread whose mask leaves it fewer cores than the allocation has, and when it was busiest.
std::optional<std::pair<int, int64_t>> confined_thread(const Model& model, NodeId node) {
  const Node& machine = model.recording.nodes[node];
  const int cores = machine.cores_in(model.allocations[node].cpus);
  std::optional<std::pair<int, int64_t>> found;
  double most_s = 0;
  for (int at = 0; at < model.ledger.windows.count; ++at) {
    for (const model::Slice& slice : model.ledger.nodes[node][at].slices) {
      if (!model.workers.is_active[slice.thread] || slice.account.cpu_s() <= most_s ||
          machine.cores_in(*slice.mask) >= cores) {
        continue;
      }
      most_s = slice.account.cpu_s();
      found = {slice.thread,
               static_cast<int64_t>((at + 0.5) * model.ledger.windows.length_s * 1e9)};
    }
  }
  return found;
}

void advise(const Situation& situation, NodeId node, bool free_in_allocation, Finding& finding) {
  const Model& model = situation.model;
  const auto confined = free_in_allocation ? confined_thread(model, node) : std::nullopt;
  if (confined) {
    explain_mask(situation, confined->first, confined->second, finding);
  } else if (model.allocations[node].source == model::Allocation::Source::Slurm) {
    finding.fix = launch_fix(
        "Slurm counts each hyperthread as a CPU. Ask for whole cores, which uses more of your "
        "allowance:",
        phrase("#SBATCH {}", catalog::kWholeCoresOption));
  } else if (!free_in_allocation) {
    finding.fix = launch_fix(
        "The job is confined to hyperthreads of the same cores. Give its container or cpuset one "
        "hyperthread of more cores.");
  } else {
    CpuSet one_each;
    std::set<int> cores;
    for (const Cpu& cpu : model.recording.nodes[node].cpus) {
      if (model.allocations[node].cpus.contains(cpu.id) && cores.insert(cpu.core).second)
        one_each.add(cpu.id);
    }
    finding.fix = situation.run_on("Keep the job to one hyperthread of each core.", one_each);
  }
}

model::Change with_whole_cores(const Model& model) {
  // Two busy hyperthreads typically get 1.1 to 1.5 times one thread's work out of their core.
  constexpr double kSharedCoreSpeed = 0.625;
  ById<NodeId, std::vector<double>> slowed(model.allocations.size());  // by window
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    const model::Sharing sharing = model::measure_sharing(model, node, window);
    slowed[node].push_back(sharing.avoidable_s > 0 ? 2 * sharing.avoidable_s / sharing.job_s : 0);
  });
  const model::Share share = model::by_window(model, [&model, slowed](ThreadId thread, int window) {
    const std::vector<double>& own = slowed[model.recording.process_of(thread).node];
    return own.empty() ? 0 : own[window];
  });
  return model::scaled(model::on_cpu() * share, kSharedCoreSpeed);
}

Answer smt_sharing(const Situation& situation) {
  const Model& model = situation.model;
  std::vector<model::Sharing> totals(model.allocations.size());
  std::vector<double> span_s(totals.size());
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    const model::Sharing sharing = model::measure_sharing(model, node, window);
    if (sharing.shared_s < model::kNotableShare * window.observed_s) return;
    totals[node].job_s += sharing.job_s;
    totals[node].shared_s += sharing.shared_s;
    totals[node].free_allocated_s += sharing.free_allocated_s;
    totals[node].avoidable_s += sharing.avoidable_s;
    span_s[node] += window.observed_s;
  });
  const auto worst = std::ranges::max_element(totals, {}, &model::Sharing::shared_s);
  const auto node = static_cast<int>(worst - totals.begin());
  if (worst->shared_s < model::kNotableShare * model.wall_s()) {
    const Node& machine =
        model.recording.nodes[model.recording.processes[model.workers.list[0].process].node];
    if (machine.description.cpus.empty())
      return CannotJudge{"hwloc could not read the node's cores"};
    return Clear{};
  }

  const auto mean = [&](double sum_s) { return std::round(sum_s / span_s[node]); };
  const bool free_in_allocation = worst->free_allocated_s > worst->shared_s / 2;
  const Text crowd = phrase(
      "{} share {}, as hyperthreads", count_text(std::max(mean(worst->job_s), 2.0), "busy thread"),
      count_text(std::max(mean(worst->job_s - worst->shared_s), 1.0), "core"));
  Finding finding{
      .summary = crowd + (free_in_allocation
                              ? phrase(", and leave {} free.",
                                       count_text(std::max(mean(worst->free_allocated_s), 1.0),
                                                  "whole core"))
                              : "; no whole core of the job's was free."),
      .evidence =
          {"Two hyperthreads of one core do about 1.1 to 1.5 times the work of one, not twice."},
      .basis = Basis::Modelled};
  Finding note = finding;
  note.fix = launch_fix(
      "Nothing, unless you can get more cores: expect each worker to be slower than on a core of "
      "its own.");
  advise(situation, node, free_in_allocation, finding);
  if (worst->avoidable_s > worst->shared_s / 2) note.fix = finding.fix;
  return Found{with_whole_cores(model), finding, note, {0.67, 1.2}};
}

}  // namespace

extern const Rule kSmtSharingRule{smt_sharing, kSomeWork, kFaultOfLaunch, Rule::kInPlacement};

}  // namespace perfwrap::rules
