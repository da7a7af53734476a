#include "analyzer/predict/next_request.h"

#include <fmt/core.h>

#include <cmath>

#include "analyzer/mpi/worlds.h"
#include "analyzer/predict/placement_changes.h"
#include "analyzer/predict/scaling.h"
#include "catalog/slurm.h"

namespace perfwrap::model {
namespace {

// A job that outgrows its memory or its time is killed, and two runs of one job differ.
constexpr double kHeadroom = 1.25;
// perfwrap's own analysis runs in the job too.
constexpr int64_t kLeastMegabytes = 500, kMegabytesStep = 100;

// The most that was there at once on any node, of amounts that last as long as their processes.
class Peak {
 public:
  explicit Peak(const Recording& recording)
      : recording_(recording), changes_(recording.nodes.size()) {}

  void add(const Process& process, int64_t amount) {
    if (process.threads.empty()) return;
    const Thread& main = recording_.threads[process.threads[0]];
    changes_[process.node][main.start_ns()] += amount;
    changes_[process.node][main.end_ns() + 1] -= amount;
  }

  [[nodiscard]] int64_t on(NodeId node) const {
    int64_t most = 0;
    int64_t now = 0;
    for (const auto& [time_ns, change] : changes_[node]) most = std::max(most, now += change);
    return most;
  }

 private:
  const Recording& recording_;
  ById<NodeId, std::map<int64_t, int64_t>> changes_;
};

// A task is the outermost process that has the number which a launcher gave to a worker.
Peak count_tasks(const Model& model) {
  const Recording& recording = model.recording;
  std::set<int> tasks;
  for (const Worker& worker : model.workers.list) {
    ProcessId task = worker.process;
    const auto rank = given_rank(recording.processes[task]);
    for (ProcessId above = task;
         above != kNone && given_rank(recording.processes[above]) == rank &&
         catalog::launcher_of(recording.processes[above].program()) == catalog::Launcher::None;
         above = recording.processes[above].parent)
      task = above;
    tasks.insert(task);
  }
  Peak peak(recording);
  for (const ProcessId task : tasks) peak.add(recording.processes[task], 1);
  return peak;
}

class Widths {
 public:
  Widths(const Baseline& baseline, int tasks) : baseline_(baseline), tasks_(tasks) {}

  // With so many CPUs for each task.
  double wall_s(int width) {
    const auto [found, is_new] = known_s_.try_emplace(width);
    if (is_new) found->second = replay_with(baseline_.trace, with_cpus(width * tasks_)).wall_s;
    return found->second;
  }

  // As many as come at nearly no cost in core-hours, less those that hardly save time.
  int choose(int least, int now, int most) {
    int wide = now;
    for (int wider = 0; (wider = std::min(2 * wide, most)) > wide; wide = wider) {
      if (wider * wall_s(wider) > kWorthwhileGain * now * wall_s(now)) break;
    }
    for (const int widest = wide; least < wide;) {
      const int middle = (least + wide) / 2;
      const bool is_enough = wall_s(middle) <= (1 + kSlightShare) * wall_s(widest);
      (is_enough ? wide : least) = is_enough ? middle : middle + 1;
    }
    return wide;
  }

 private:
  const Baseline& baseline_;
  int tasks_;  // on a node
  std::map<int, double> known_s_;
};

int divided_up(double amount, int64_t by) {
  return static_cast<int>(std::ceil(amount / static_cast<double>(by)));
}

}  // namespace

std::optional<NextRequest> plan_request(const Baseline& baseline) {
  const Model& model = *baseline.trace.model;
  const Recording& recording = model.recording;
  if (!recording.end || recording.has_failed() || recording.is_attached() ||
      model.workers.list.empty() || model.wall_s() < kShortestRunS)
    return std::nullopt;
  const Peak tasks = count_tasks(model);
  Peak memory(recording);
  for (const Process& process : recording.processes)
    memory.add(process, std::max<int64_t>(process.totals.peak_memory_bytes, 0));
  NextRequest request;
  int all_tasks = 0;
  int node_tasks = 1;
  int node_cpus = CpuSet::kMaxCpus;
  for (const NodeId node : model.worker_nodes) {
    all_tasks += static_cast<int>(std::max<int64_t>(tasks.on(node), 1));
    node_tasks = std::max(node_tasks, static_cast<int>(tasks.on(node)));
    node_cpus = std::min(node_cpus, count_of(recording.nodes[node].cpus));
    request.peak_memory_bytes = std::max(request.peak_memory_bytes, memory.on(node));
  }
  const int nodes = count_of(model.worker_nodes);
  const int now = std::max(cpus_per_node(model) / node_tasks, 1);
  // A thread that spins needs its CPU, though a replay could do without.
  const int busy = divided_up((1 - kSlightShare) * model.cpu_s() / model.wall_s(), all_tasks);
  Widths widths(baseline, node_tasks);
  const int width = baseline.is_faithful()
                        ? widths.choose(std::clamp(busy, 1, now), now, node_cpus / node_tasks)
                        : now;
  const double slowing = width == now ? 1 : widths.wall_s(width) / widths.wall_s(now);

  request.cpus = int64_t{width} * all_tasks;
  const int64_t megabytes = std::max(
      kLeastMegabytes,
      kMegabytesStep * divided_up(kHeadroom * static_cast<double>(request.peak_memory_bytes),
                                  kMegabytesStep << 20));
  request.memory_bytes = megabytes << 20;
  const int minutes = divided_up(kHeadroom * model.wall_s() * std::max(slowing, 1.0), 60) + 1;
  request.time_s = 60.0 * minutes;
  const double cores_a_cpu = static_cast<double>(model.cores()) / std::max(model.cpus(), 1);
  request.saved_core_hours = (model.cpus() - static_cast<double>(request.cpus) * slowing) *
                             cores_a_cpu * model.wall_s() / 3600;
  request.is_of_slurm_job =
      model.allocations[model.worker_nodes[0]].source == Allocation::Source::Slurm;
  const Strings& settings = recording.processes[model.workers.list[0].process].program().settings;
  request.text =
      fmt::format("#SBATCH --nodes={} --ntasks={} {}\n#SBATCH {}\n#SBATCH --time={}:{:02}:00",
                  nodes, all_tasks, catalog::cpus_option(settings, width, node_tasks),
                  catalog::memory_option(settings, megabytes, int64_t{width} * node_tasks),
                  minutes / 60, minutes % 60);
  return request;
}

}  // namespace perfwrap::model
