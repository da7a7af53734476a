// cpu-quota: a cgroup's quota throttles the job.

#include <algorithm>
#include <cmath>

#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "catalog/system.h"

namespace perfwrap::rules {
namespace {

Fix quota_fix(const Cgroup& cgroup, int cpus) {
  const std::string& path = cgroup.limits.path;
  if (contains(path, catalog::kSlurmCgroup))
    return launch_fix(phrase("Ask Slurm for {} on each node.", count_text(cpus, "CPU")));
  if (contains(path, catalog::kKubernetesCgroup))
    return launch_fix(phrase("Set the pod's resources.limits.cpu to {}.", cpus));
  if (base_name(path).starts_with("user") && path.ends_with(".slice")) {
    return administrator_fix(
        "This machine limits each user, as login nodes do: submit the job to the scheduler, or ask "
        "an administrator to raise CPUQuota.");
  }
  const char* file = cgroup.limits.version == 2 ? "/cpu.max" : "/cpu.cfs_quota_us";
  return administrator_fix(
      phrase("Raise the quota to {}: --cpus={} for Docker, resources.limits.cpu for "
             "Kubernetes. Elsewhere it needs an administrator, who can run:",
             count_text(cpus, "CPU"), cpus),
      phrase("echo {} > {}", cpus * cgroup.limits.period_us, as_path(shell_quote(path + file))));
}

// Threads that queue while the CPUs open to them are idle are held back by something.
bool queues_beside_idle_cpus(const Model& model) {
  // Workers in lockstep do the same for up to a third of the time, and then also block.
  constexpr double kShare = 0.35;
  double held_s = 0;
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    model::Account total;
    CpuSet open = model.allocations[node].cpus;
    for (const model::Slice& slice : window.slices) {
      if (!model.workers.is_active[slice.thread]) continue;
      total.add(slice.account);
      open = open.within(*slice.mask);
    }
    held_s += std::max(std::min(total.queue_s() - total.blocked_s(), window.idle_s(open)), 0.0);
  });
  return held_s > kShare * model.workers_account().runnable_s();
}

Answer cpu_quota(const Situation& situation) {
  const Model& model = situation.model;
  std::map<int, model::Throttling> totals;
  std::map<int, double> most_demand;
  model.each_window([&](int /*node*/, const model::NodeWindow& window) {
    double demand_s = 0;
    for (const model::Slice& slice : window.slices) demand_s += slice.account.runnable_s();
    for (const auto& [cgroup, throttling] : window.throttling) {
      totals[cgroup].throttled_s += throttling.throttled_s;
      totals[cgroup].periods += throttling.periods;
      totals[cgroup].throttled_periods += throttling.throttled_periods;
      most_demand[cgroup] = std::max(most_demand[cgroup], demand_s / model.ledger.windows.length_s);
    }
  });
  const auto worst =
      std::ranges::max_element(totals, {}, [](auto& each) { return each.second.throttled_s; });
  if (worst == totals.end() || worst->second.throttled_s <= 0) {
    if (!queues_beside_idle_cpus(model)) return Clear{};
    return CannotJudge{
        "workers queued while their CPUs were idle, as under a quota, but none is visible from "
        "inside the job; a container can hide one"};
  }

  const Cgroup& cgroup = model.recording.cgroups[worst->first];
  const model::Account account = model.workers_account();
  const int allocated = model.allocations[cgroup.node].cpus.size();
  const int wanted =
      std::max(std::min(static_cast<int>(std::lround(most_demand[worst->first])), allocated),
               static_cast<int>(cgroup.quota()) + 1);
  return Found{
      model::without_quota(),
      Finding{
          .summary = phrase("A quota holds the job to {}, although it sees {}.",
                            count_text(cgroup.quota(), "CPU"), allocated),
          .evidence = {phrase("The cgroup {} allows {:g} ms of CPU time in every {:g} ms.",
                              as_path(cgroup.limits.path),
                              static_cast<double>(cgroup.limits.quota_us) / 1e3,
                              static_cast<double>(cgroup.limits.period_us) / 1e3),
                       phrase("It stopped the job in {} of those periods, and the workers queued "
                              "for {} of their time.",
                              percent_text(worst->second.throttled_periods, worst->second.periods),
                              percent_text(account.queue_s(), account.alive_s()))},
          .fix = quota_fix(cgroup, wanted),
          .focus = {threads_most_in(model, model::kThrottled)}}};
}

}  // namespace

extern const Rule kCpuQuotaRule{cpu_quota, kQueueTimes, kFaultOfLaunch, Rule::kInPlacement};

}  // namespace perfwrap::rules
