#include "analyzer/predict/scaling.h"

#include "analyzer/predict/placement_changes.h"
#include "analyzer/predict/program_changes.h"

namespace perfwrap::model {
namespace {

// One run says nothing of a job that is larger still.
constexpr int kMostGrowth = 8;

template <class ChangeTo>
ScalingCurve curve_from(const Baseline& baseline, int now, ChangeTo change_to) {
  ScalingCurve curve;
  double last = 0;
  for (int count = std::max(now / 2, 1); count <= kMostGrowth * now;
       count = count < now ? now : 2 * count) {
    const double speedup = curve[count] =
        baseline.outcome.wall_s / replay_with(baseline.trace, change_to(count)).wall_s;
    if (count > now && speedup < (1 + kSlightShare) * last) break;
    last = speedup;
  }
  return curve;
}

}  // namespace

int cpus_per_node(const Model& model) {
  int cpus = 1;
  for (const NodeId node : model.worker_nodes)
    cpus = std::max(cpus, model.allocations[node].cpus.size());
  return cpus;
}

ScalingCurve scale_cpus(const Baseline& baseline) {
  return curve_from(baseline, cpus_per_node(*baseline.trace.model), with_cpus);
}

ScalingCurve scale_role(const Baseline& baseline, RoleId role) {
  const Model& model = *baseline.trace.model;
  const int now = model.roles.list[role].size();
  return curve_from(baseline, now, [&](int members) {
    const int cpus = cpus_per_node(model);
    return resized(role, members) + with_cpus(members > now ? cpus * (members / now + 1) : cpus);
  });
}

}  // namespace perfwrap::model
