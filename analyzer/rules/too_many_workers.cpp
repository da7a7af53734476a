// too-many-workers: more busy workers than CPUs, at a cost. Independent workers that merely take
// turns finish no later than fewer would, and get a note.

#include <algorithm>

#include "analyzer/ledger/occupancy.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "catalog/slurm.h"

namespace perfwrap::rules {
namespace {

// In CPUs. Workers that wait for a lock or for each other can outnumber the CPUs and not want them.
constexpr double kSurplusDemand = 0.15;

// The classic slip: a pool inside one Slurm task that was given the default of one CPU.
std::optional<Fix> ask_slurm_for_more(const Model& model, NodeId node, int workers) {
  if (model.allocations[node].source != model::Allocation::Source::Slurm ||
      model.workers.list[0].kind == model::WorkerKind::Rank ||
      workers > count_of(model.recording.nodes[node].cpus)) {
    return std::nullopt;
  }
  return launch_fix(
      "Ask Slurm for a CPU for each worker, on the sbatch line and on the srun line:",
      catalog::cpus_option(
          model.recording.processes[model.workers.list[0].process].program().settings, workers, 1));
}

// Of the run, with the work of each pool shared evenly.
struct EvenTimes {
  double now_s = 0;
  double fewer_s = 0;  // whose members then also have the others' sleeps to get through
};

// With this share of each pool.
EvenTimes times_with_fewer(const Situation& situation, double share) {
  const Model& model = situation.model;
  const model::Share tasks = [at_work = model::at_work(),
                              starting = model::starting(situation.trace)](
                                 const model::Lane& lane, const model::Step& step) {
    return at_work(lane, step) * (1 - starting(lane, step));
  };
  model::Trace trace = situation.trace;
  std::vector<int> threads;
  for (const model::JobRole& role : model.roles.list) {
    const ThreadId first = role.members[0];
    // What one rank does for all the others stays as it is.
    if (model.workers.worker_of[first] == kNone || role.is_team ||
        (role.size() == 1 && model.recording.threads[first].uses_mpi))
      continue;
    model::evened_out(role.members)(trace);
    threads.insert(threads.end(), role.members.begin(), role.members.end());
  }
  const model::Change fewer =
      model::with_fitting_workers() + model::divided(model::in_threads(threads) * tasks, share);
  return {model::replay(trace).wall_s, model::replay_with(trace, fewer).wall_s};
}

Answer too_many_workers(const Situation& situation) {
  const Model& model = situation.model;
  std::map<int, int> most_workers;  // by crowded node
  std::map<int, double> crowded_s;
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    const model::Occupancy occupancy = model::measure_occupancy(model, node, window);
    const int workers = occupancy.busy_workers;
    const int cpus = situation.usable_cpus(node);
    if (workers <= cpus || occupancy.demand < cpus + kSurplusDemand) return;
    most_workers[node] = std::max(most_workers[node], workers);
    crowded_s[node] += model.ledger.windows.length_s;
  });
  if (crowded_s.empty() || largest(crowded_s).second < model::kNotableShare * model.wall_s())
    return Clear{};
  const NodeId node = largest(crowded_s).first;
  int fitting = 0;
  for (const NodeId each : model.worker_nodes) fitting += situation.usable_cpus(each);
  const model::Account account = model.workers_account();
  // Workers that spin in a loop of their own need no CPU for it, and that is for `polling` to say.
  double spun_s = 0;
  for (const model::RoleEdge& edge : model.waiting.edges)
    spun_s += edge.through == model::Through::Spinning ? edge.seconds : 0;
  if (2 * spun_s > account.queue_s()) return Clear{};
  Finding finding{
      .summary =
          phrase("{} take turns on {}{}.", model::workers_text(model.workers, most_workers[node]),
                 count_text(situation.usable_cpus(node), "CPU"),
                 model.worker_nodes.size() > 1
                     ? " of " + as_host(model.recording.nodes[node].description.host)
                     : ""),
      .evidence = {phrase("They queued for a CPU {} of the time.",
                          percent_text(account.queue_s(), account.alive_s()))},
      .fix =
          fitting < count_of(model.workers.list)
              ? pool_size_fix(situation, fitting)
              : launch_fix(
                    "The job has enough CPUs in all: spread the workers evenly over its nodes.")};
  Finding note = finding;
  note.evidence.emplace_back(
      "Fewer would finish about as soon, and need less memory. Only more CPUs would be faster.");
  const auto more = ask_slurm_for_more(model, node, most_workers[node]);
  if (more) note.fix = *more;
  const EvenTimes even =
      fitting < count_of(model.workers.list)
          ? times_with_fewer(situation,
                             static_cast<double>(situation.usable_cpus(node)) / most_workers[node])
          : EvenTimes{};
  if (even.fewer_s > model::kWorthwhileGain * even.now_s) {
    note.evidence.back() = "Fewer would be slower, since they do not compute all the time.";
    return more ? Answer(Found{.note = note}) : Clear{};
  }

  if (account.in[model::kInMpi] >= account.in[model::kSpinning] && account.in[model::kInMpi] > 0) {
    finding.evidence.push_back(
        phrase("{} of their CPU time went to MPI, where a waiting rank keeps the CPU from the "
               "rank it waits for.",
               percent_text(account.in[model::kInMpi], account.cpu_s())));
  } else if (account.in[model::kSpinning] > 0) {
    finding.basis = Basis::Modelled;
    finding.evidence.push_back(
        phrase("An estimated {} of their CPU time was spinning while they waited for each other.",
               percent_text(account.in[model::kSpinning], account.cpu_s())));
  } else {
    // If no pool is too large, those beyond it have other jobs, such as a server's.
    const model::PoolShape shape = model::pool_shape(model.recording, model.workers);
    if (shape.workers * shape.pools <= fitting && fitting < count_of(model.workers.list))
      return more ? Answer(Found{.note = note}) : Clear{};
    finding.evidence.emplace_back(
        "They wait for each other at every step, and the last round of each step leaves CPUs "
        "idle.");
  }
  finding.focus.threads = threads_most_in(model, model::kBehindOwn);
  return Found{model::with_fitting_workers(),
               finding,
               note,
               {0.5, 1.5},
               1 - even.fewer_s / situation.wall_s < kFaultOfLaunch};
}

}  // namespace

extern const Rule kTooManyWorkersRule{too_many_workers, kQueueTimes, kFaultOfLaunch,
                                      Rule::kInPlacement};

}  // namespace perfwrap::rules
