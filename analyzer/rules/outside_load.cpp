// outside-load: other processes take the job's CPUs.

#include <algorithm>

#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

constexpr size_t kNamedNeighbours = 3;

double cpus_used(const spool::Neighbour& neighbour) {
  return static_cast<double>(neighbour.cpu_ns) /
         static_cast<double>(std::max<int64_t>(neighbour.span_ns, 1));
}

// The busiest first, each once, and only those seen on the job's CPUs.
std::vector<spool::Neighbour> busiest_neighbours(const Node& node, const CpuSet& cpus) {
  std::map<int64_t, spool::Neighbour> by_pid;
  for (const spool::Neighbour& each : node.neighbours) {
    if (cpus.contains(static_cast<int>(each.last_cpu))) by_pid[each.pid] = each;
  }
  std::vector<spool::Neighbour> neighbours;
  neighbours.reserve(by_pid.size());
  for (const auto& [pid, neighbour] : by_pid) neighbours.push_back(neighbour);
  std::ranges::stable_sort(neighbours, std::greater(), cpus_used);
  neighbours.resize(std::min(neighbours.size(), kNamedNeighbours));
  return neighbours;
}

Fix outside_fix(const Model& model, NodeId node, bool all_yours) {
  if (all_yours)
    return launch_fix(
        "Those processes are your own: let them finish, or stop them, before you run the job.");
  if (model.allocations[node].source != model::Allocation::Source::Slurm) {
    return launch_fix(
        "Run when the machine is free, or on one that is yours alone. On a cluster, submit the job "
        "to the scheduler.");
  }
  return administrator_fix(
      "Slurm gave these CPUs to your job, so tell an administrator. Meanwhile ask for whole nodes:",
      "#SBATCH --exclusive");
}

Answer outside_load(const Situation& situation) {
  const Model& model = situation.model;
  std::vector<double> behind_s(model.allocations.size());
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    for (const model::Slice& slice : window.slices)
      behind_s[node] += slice.account.in[model::kBehindOthers];
  });
  const auto node = static_cast<int>(std::ranges::max_element(behind_s) - behind_s.begin());
  if (behind_s[node] <= 0) return Clear{};

  const CpuSet& cpus = model.allocations[node].cpus;
  const auto neighbours = busiest_neighbours(model.recording.nodes[node], cpus);
  const Recording& recording = model.recording;
  if (neighbours.empty() ? recording.end && recording.end->tasks < recording.launch.tasks
                         : neighbours[0].same_job != 0)
    return CannotJudge{
        "other processes of the same job, which this run does not hold, share its CPUs"};
  const model::Account account = model.workers_account();
  Finding finding{.summary = phrase("Other processes took {:.1f} of the job's {} on {}.",
                                    model.ledger.allocations[node].others_s / model.wall_s(),
                                    count_text(cpus.size(), "CPU"),
                                    as_host(model.recording.nodes[node].description.host)),
                  .evidence = {phrase("The workers queued for a CPU {} of the time.",
                                      percent_text(account.queue_s(), account.alive_s()))}};
  for (const spool::Neighbour& each : neighbours) {
    if (each.same_job != 0) continue;
    finding.evidence.push_back(phrase("{} (pid {}, {}) used {}.", each.name, each.pid,
                                      each.same_user != 0 ? "yours" : "another user's",
                                      count_text(cpus_used(each), "CPU")));
  }
  if (neighbours.empty()) {
    finding.evidence.emplace_back(
        "perfwrap could not see which: they were short-lived, hidden, or in another container.");
  }
  const bool all_yours =
      !neighbours.empty() && std::ranges::all_of(neighbours, &spool::Neighbour::same_user);
  finding.fix = outside_fix(model, node, all_yours);
  finding.focus.threads = threads_most_in(model, model::kBehindOthers);
  return Found{model::without_others(), finding};
}

}  // namespace

extern const Rule kOutsideLoadRule{outside_load, kQueueTimes, kFaultOfLaunch, Rule::kInPlacement};

}  // namespace perfwrap::rules
