#include "analyzer/ledger/occupancy.h"

#include <algorithm>

#include "analyzer/ingest/thresholds.h"

namespace perfwrap::model {
namespace {

constexpr double kBusyShare = 0.25;

}  // namespace

Sharing measure_sharing(const Measurements& model, NodeId node, const NodeWindow& window) {
  struct Core {
    double busy_s = 0, job_s = 0;
    bool allocated = false;
  };
  std::map<int, Core> cores;
  for (const Cpu& cpu : model.recording.nodes[node].cpus) {
    const CpuUse& use = window.cpus[cpu.id];
    const double busy_s = window.observed_s - use.idle_s - use.taken_s;
    Core& core = cores[cpu.core];
    core.busy_s += busy_s;
    core.job_s += busy_s - std::clamp(use.rest_s, 0.0, std::min(busy_s, window.others_s));
    core.allocated = core.allocated || model.allocations[node].cpus.contains(cpu.id);
  }
  Sharing sharing;
  double free_elsewhere_s = 0;
  for (const auto& [id, core] : cores) {
    sharing.job_s += core.job_s;
    sharing.shared_s += std::max(core.job_s - window.observed_s, 0.0);
    (core.allocated ? sharing.free_allocated_s : free_elsewhere_s) +=
        std::max(window.observed_s - core.busy_s, 0.0);
  }
  // Threads that are queued now would take free cores first. A scheduler can also give whole cores
  // elsewhere, however full this node is.
  double queued_s = 0;
  for (const Slice& slice : window.slices) queued_s += slice.account.queue_s();
  double free_s = sharing.free_allocated_s + free_elsewhere_s;
  if (model.allocations[node].source != Allocation::Source::Machine) {
    free_s = count_of(cores) * window.observed_s - (sharing.job_s - sharing.shared_s);
  }
  sharing.avoidable_s = std::clamp(free_s - queued_s, 0.0, sharing.shared_s);
  return sharing;
}

Occupancy measure_occupancy(const Measurements& model, NodeId node, const NodeWindow& window) {
  const double length_s = model.ledger.windows.length_s;
  struct Use {
    double runnable_s = 0, alive_s = 0, absent_s = 0, at_work_s = 0;
  };
  std::map<int, Use> by_worker;
  Occupancy occupancy;
  double alive_s = 0;
  for (const Slice& slice : window.slices) {
    occupancy.demand += slice.account.runnable_s() / length_s;
    if (!model.workers.is_active[slice.thread]) continue;
    Use& use = by_worker[model.workers.worker_of[slice.thread]];
    use.runnable_s += slice.account.runnable_s();
    use.alive_s += slice.account.alive_s();
    use.at_work_s += std::min(slice.account.runnable_s(), slice.account.alive_s() - slice.mpi_s);
    alive_s += slice.account.alive_s();
  }
  const auto at = static_cast<int>(&window - model.ledger.nodes[node].data());
  for (const auto& [worker, span] : model.workers.restarted) {
    if (model.recording.processes[model.workers.list[worker].process].node != node) continue;
    Use& use = by_worker[worker];
    use.absent_s =
        std::max(model.ledger.windows.overlap_s(at, span.start_ns, span.end_ns) - use.alive_s, 0.0);
    occupancy.absent += use.absent_s / length_s;
  }
  struct Pool {
    int busy = 0;
    double alive_s = 0, at_work_s = 0, idle_member_s = 0;
  };
  std::map<int, Pool> pools;
  for (const auto& [worker, use] : by_worker) {
    Pool& pool = pools[model.workers.list[worker].pool];
    pool.busy += use.runnable_s > kBusyShare * length_s ? 1 : 0;
    pool.alive_s += use.alive_s + use.absent_s;
    pool.at_work_s += use.at_work_s;
    // One member that never works is a server forked beside the pool, such as Python's Manager.
    if (use.runnable_s < kSlightShare * use.alive_s) pool.idle_member_s = use.alive_s;
  }
  for (const auto& [id, pool] : pools) {
    occupancy.busy_workers += pool.busy;
    if (pool.busy < 2 || pool.at_work_s < kUsualShare * (pool.alive_s - pool.idle_member_s))
      continue;
    occupancy.saturated = true;
    alive_s -= pool.idle_member_s;
  }
  occupancy.threads = std::max(occupancy.demand, alive_s / length_s);
  const CpuSet& offered = model.allocations[node].offered;
  occupancy.free_cores =
      model.recording.nodes[node].cores_in(offered) - window.others_on(offered) / length_s;
  // Workers that are killed take their last CPU time with them, and leave no idle time either.
  if (window.observed_s > 0) {
    const double filled = occupancy.threads + window.idle_s(offered) / window.observed_s;
    // Interrupts take some of a node's time, which is neither idle nor anyone's.
    occupancy.free_cores = std::min(occupancy.free_cores, filled / (1 - kNotableShare));
  }
  if (const auto quota = quota_on(model, node))
    occupancy.free_cores = std::min(occupancy.free_cores, *quota);
  return occupancy;
}

std::optional<double> quota_on(const Measurements& model, NodeId node) {
  std::optional<double> smallest;
  if (model.recording.cgroups.empty()) return smallest;
  for (const Worker& worker : model.workers.list) {
    const Process& process = model.recording.processes[worker.process];
    for (const CgroupId cgroup : process.cgroups) {
      const double quota = model.recording.cgroups[cgroup].quota();
      if (process.node == node && quota > 0) smallest = std::min(smallest.value_or(quota), quota);
    }
  }
  return smallest;
}

}  // namespace perfwrap::model
