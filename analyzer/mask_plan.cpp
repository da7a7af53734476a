#include "analyzer/mask_plan.h"

#include "analyzer/predict/placement_changes.h"

namespace perfwrap {

MaskPlan plan_masks(const model::Baseline& baseline) {
  const model::Model& model = *baseline.trace.model;
  const Recording& recording = model.recording;
  model::MaskChanges changes;
  std::map<std::pair<int, CpuSet>, int> holders;
  for (ThreadId id = 0; id < count_of(recording.threads); ++id) {
    const Thread& thread = recording.threads[id];
    if (thread.masks.empty()) continue;
    const NodeId node = recording.process_of(id).node;
    const CpuSet& mask = thread.masks.back().cpus;
    if (!thread.end_announced) ++holders[{node, mask}];
    const model::Account& account = model.ledger.threads[id];
    const CpuSet more = model.allocations[node].certain.without(mask);
    if (more.empty() || account.in[model::kMasked] <= model::kSlightShare * account.alive_s())
      continue;
    CpuSet& wider = changes[{node, mask}] = mask;
    wider.add(more);
  }
  MaskPlan plan;
  for (const auto& [from, to] : changes) {
    if (holders[from] > 0)
      plan.entries.push_back(
          {{recording.nodes[from.first].description.host, from.second, to}, holders[from]});
  }
  const double after_s = baseline.steady_s(replay_with(baseline.trace, model::with_masks(changes)));
  plan.speedup = baseline.speedup(baseline.steady_s(baseline.outcome), after_s);
  return plan;
}

}  // namespace perfwrap
