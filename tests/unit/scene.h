// Builds a recording of a made-up job on a made-up node, whose every figure is steady for 10
// seconds.
#pragma once

#include <algorithm>

#include "analyzer/rules/judge.h"
#include "base/clock.h"

namespace perfwrap {

// Shares of the run.
struct Behaviour {
  double cpu = 0, queue = 0;
  std::string mask;    // empty: all CPUs
  double mpi_cpu = 0;  // of a rank
  spool::State waits = spool::State::OnWorker;
  double kernel = 0;  // the part of `cpu` that is system time
};

class Scene {
 public:
  static constexpr int kSeconds = 10;

  explicit Scene(int cores, int threads_a_core = 1) : busy_(cores * threads_a_core) {
    Node node;
    for (int cpu = 0; cpu < cores * threads_a_core; ++cpu) {
      node.cpus.push_back({cpu, cpu / threads_a_core, 0, 0});
      node.permitted.add(cpu);
      node.description.cpus.push_back(cpu);
    }
    node.description.host = "node";
    node.description.local = node.description.has_queue_times = 1;
    recording.nodes.push_back(node);
    recording.agents.push_back({.node = 0, .local = true, .clock = {.reference = 0}});
    recording.wall_ns = kSeconds * kSecond;
    recording.launch.command = {"job"};
    recording.end = spool::LaunchEnd{recording.wall_ns};
    add_process(kNone, "job", {});
  }

  int add_process(int parent, const std::string& name, const Behaviour& behaviour) {
    const int index = count_of(recording.processes);
    recording.processes.push_back(
        {.node = 0, .parent = parent, .pid = 100 + count_of(recording.threads)});
    recording.processes.back().programs = {
        {.executable = "/bin/" + name, .arguments = {name}, .has_shim = 1}};
    add_thread(index, "", behaviour);
    return index;
  }

  void add_workers(int count, const Behaviour& behaviour) {
    for (int i = 0; i < count; ++i) add_process(0, "worker", behaviour);
  }

  void add_ranks(int count, const Behaviour& behaviour) {
    for (int i = 0; i < count; ++i) {
      Process& process = recording.processes[add_process(0, "rank", behaviour)];
      process.rank = ranks_++;
      process.world_size = 64;
    }
  }

  int add_thread(int process, const std::string& library, const Behaviour& behaviour) {
    const int index = count_of(recording.threads);
    Thread thread{
        .process = process, .tid = 100 + index, .library = library, .start_library = library};
    const CpuSet mask =
        behaviour.mask.empty() ? recording.nodes[0].permitted : CpuSet::parse(behaviour.mask);
    thread.masks = {{0, mask}};
    // A rank that spins queues inside MPI as much as outside.
    const double mpi =
        behaviour.cpu > 0 ? behaviour.mpi_cpu * (1 + behaviour.queue / behaviour.cpu) : 0;
    for (int second = 0; second <= kSeconds; ++second) {
      thread.samples.push_back({.time_ns = second * kSecond,
                                .cpu_ns = ns(behaviour.cpu * second),
                                .queue_ns = ns(behaviour.queue * second),
                                .kernel_ns = ns(behaviour.kernel * second),
                                .mpi_ns = ns(mpi * second),
                                .state = behaviour.waits});
    }
    thread.off_cpu_in_mpi_ns = ns((mpi - behaviour.mpi_cpu) * kSeconds);
    for (const int cpu : mask) busy_[cpu] += behaviour.cpu / mask.size();
    recording.processes[process].threads.push_back(index);
    recording.threads.push_back(thread);
    return index;
  }

  void add_neighbour(int cpu, double share) { busy_[cpu] += share; }

  void add_quota(double cpus, double throttled_cpus) {
    const int64_t periods = int64_t{10} * kSeconds;
    recording.cgroups.push_back(
        {0,
         {1, "/sys/fs/cgroup/job", 2, static_cast<int64_t>(cpus * 1e5), 100'000},
         {{},
          {1, recording.wall_ns, ns(throttled_cpus * kSeconds), throttled_cpus > 0 ? periods : 0,
           periods}}});
    for (Process& process : recording.processes) process.cgroups = {0};
  }

  Recording finish() {
    std::vector<spool::CpuSample> series(2);
    series[1].time_ns = recording.wall_ns;
    for (int cpu = 0; cpu < count_of(busy_); ++cpu) {
      for (spool::CpuSample& sample : series) {
        sample.cpus.push_back(cpu);
        sample.taken_ms.push_back(0);
        sample.idle_ms.push_back(ns(std::max(1 - busy_[cpu], 0.0) * to_seconds(sample.time_ns)) /
                                 kMillisecond);
      }
    }
    recording.agents[0].cpu_samples = series;
    return recording;
  }

  Recording recording;

 private:
  static int64_t ns(double seconds) { return static_cast<int64_t>(seconds * 1e9); }
  std::vector<double> busy_;
  int ranks_ = 0;
};

inline Verdict judged(Scene& scene) {
  const model::Model model(scene.finish());
  const model::Baseline baseline(model);
  return rules::judge(baseline, model::find_paces(baseline.trace));
}

inline Strings rules_of(const std::vector<Finding>& findings) {
  Strings rules;
  for (const Finding& finding : findings) rules.push_back(finding.rule);
  return rules;
}

}  // namespace perfwrap
