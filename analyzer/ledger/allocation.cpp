#include "analyzer/ledger/allocation.h"

#include <algorithm>

#include "catalog/slurm.h"

namespace perfwrap::model {
namespace {

// The CPUs that the job's first processes on the node were started with.
CpuSet given_cpus(const Recording& recording, NodeId node) {
  CpuSet cpus;
  for (const Process& process : recording.processes) {
    if (process.node != node || process.parent != kNone || process.threads.empty()) continue;
    const Thread& main = recording.threads[process.threads[0]];
    if (!main.masks.empty()) cpus.add(main.masks.front().cpus);
  }
  return cpus;
}

// The first of each core, and before those the ones in `preferred`.
CpuSet one_of_each_core(const Node& node, const CpuSet& preferred) {
  std::map<int, int> by_core;
  for (const Cpu& cpu : node.cpus) {
    const auto [chosen, is_new] = by_core.try_emplace(cpu.core, cpu.id);
    if (preferred.contains(cpu.id) && !preferred.contains(chosen->second)) chosen->second = cpu.id;
  }
  CpuSet cpus;
  for (const auto& [core, cpu] : by_core) cpus.add(cpu);
  return cpus;
}

void add_idlest(const Recording& recording, int index, int wanted, const CpuSet& barred,
                CpuSet& cpus) {
  const Node& node = recording.nodes[index];
  std::map<int, int64_t> idle_ms;
  for (const Agent& agent : recording.agents) {
    const auto& series = agent.cpu_samples;
    if (agent.node != index || series.empty()) continue;
    for (size_t i = 0; i < series.back().cpus.size(); ++i) {
      idle_ms[static_cast<int>(series.back().cpus[i])] += series.back().idle_ms[i];
    }
  }
  std::vector<int> rest;
  for (const Cpu& cpu : node.cpus) {
    if (!cpus.contains(cpu.id) && !barred.contains(cpu.id)) rest.push_back(cpu.id);
  }
  std::ranges::stable_sort(rest, std::greater(), [&](int cpu) {
    return std::pair(node.permitted.contains(cpu), idle_ms[cpu]);
  });
  for (size_t i = 0; i < rest.size() && cpus.size() < wanted; ++i) cpus.add(rest[i]);
}

// A Slurm that confines nothing lets the job see the whole node. It is credited with `wanted` CPUs
// of those, or with as many as it really used.
CpuSet busiest(const Recording& recording, NodeId node, const CpuSet& open, int wanted) {
  std::map<int, int64_t> cpu_ns;
  int64_t total_ns = 0;
  for (const Thread& thread : recording.threads) {
    if (recording.processes[thread.process].node != node) continue;
    total_ns += thread.totals().cpu_ns;
    for (size_t i = 1; i < thread.samples.size(); ++i)
      cpu_ns[static_cast<int>(thread.samples[i].last_cpu)] +=
          thread.samples[i].cpu_ns - thread.samples[i - 1].cpu_ns;
  }
  const int64_t wall_ns = std::max<int64_t>(recording.wall_ns, 1);
  const int64_t count = std::max<int64_t>(wanted, (total_ns + wall_ns / 2) / wall_ns);
  std::vector<int> order(open.begin(), open.end());
  std::ranges::stable_sort(order, std::greater(), [&](int cpu) { return cpu_ns[cpu]; });
  CpuSet cpus;
  for (int i = 0; i < std::min<int64_t>(count, count_of(order)); ++i) cpus.add(order[i]);
  return cpus;
}

// Slurm counts the other hyperthreads of a core too, where the job may use only one. A script that
// runs the worker itself is not held to that.
CpuSet barred_siblings(const Recording& recording, const Node& node, const Process& worker) {
  if (!catalog::uses_one_thread_of_core(worker.program().settings) || worker.threads.empty() ||
      recording.threads[worker.threads[0]].masks.empty())
    return {};
  const CpuSet& mask = recording.threads[worker.threads[0]].masks.back().cpus;
  if (node.cores_in(mask) < mask.size()) return {};
  CpuSet all;
  for (const Cpu& cpu : node.cpus) all.add(cpu.id);
  return all.without(one_of_each_core(node, mask));
}

Allocation find_allocation(const Recording& recording, int index, const Process* worker) {
  const Node& node = recording.nodes[index];
  const CpuSet given = given_cpus(recording, index);
  Allocation allocation{.cpus = node.permitted, .has_workers = worker != nullptr};
  allocation.offered = given.empty() ? node.permitted : given;
  allocation.cpus.add(given);
  allocation.certain = given;
  if (worker == nullptr) return allocation;

  auto slurm_cpus = catalog::slurm_cpus_on_node(worker->program().settings, node.description.host);
  if (!slurm_cpus && node.description.local != 0) {
    slurm_cpus = catalog::slurm_cpus_on_node(recording.launch.settings, node.description.host);
  }
  if (slurm_cpus) {
    allocation.source = Allocation::Source::Slurm;
    const CpuSet barred = barred_siblings(recording, node, *worker);
    const int usable = count_of(node.cpus) - barred.size();
    if (!barred.empty()) slurm_cpus = std::max(*slurm_cpus * usable / count_of(node.cpus), 1);
    allocation.cpus = allocation.offered.without(barred);
    allocation.assumed = allocation.cpus.size() < *slurm_cpus && *slurm_cpus < usable &&
                         *slurm_cpus != node.permitted.without(barred).size();
    allocation.certain = given.without(barred);
    if (allocation.cpus.size() > *slurm_cpus && *slurm_cpus > 0) {
      allocation.certain = {};
      allocation.cpus = busiest(recording, index, allocation.cpus, *slurm_cpus);
      allocation.assumed = true;
    }
    add_idlest(recording, index, *slurm_cpus, barred, allocation.cpus);
    allocation.offered = allocation.cpus;
    if (!allocation.assumed) allocation.certain = allocation.cpus;
  } else if (worker->setting(catalog::kOtherSchedulersJob) &&
             allocation.offered.size() < count_of(node.cpus)) {
    allocation.source = Allocation::Source::OtherScheduler;
    allocation.cpus = allocation.offered;
  }
  return allocation;
}

}  // namespace

ById<NodeId, Allocation> find_allocations(const Recording& recording, const Workers& workers) {
  std::vector<const Process*> first_worker(recording.nodes.size());
  for (const Worker& worker : workers.list) {
    const Process& process = recording.processes[worker.process];
    if (first_worker[process.node] == nullptr) first_worker[process.node] = &process;
  }
  ById<NodeId, Allocation> allocations;
  allocations.reserve(recording.nodes.size());
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    allocations.push_back(find_allocation(recording, node, first_worker[node]));
  }
  return allocations;
}

}  // namespace perfwrap::model
