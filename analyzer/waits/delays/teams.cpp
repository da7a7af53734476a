#include "analyzer/waits/delays/teams.h"

#include <set>

#include "analyzer/roles/groups.h"

namespace perfwrap::model {
namespace {

// Of its helper's time. A main thread that does less only watches it.
constexpr double kLeastConsumerWork = 0.01;

// Of the OpenMP team of the worker thread that `threads` start with.
bool is_inner(const Recording& recording, const std::vector<int>& threads, ThreadId thread) {
  return recording.threads[thread].runtime() && !recording.threads[threads[0]].runtime();
}

TeamMember member_from(const Model& model, std::string name, const std::vector<int>& threads,
                       bool are_lives) {
  const Recording& recording = model.recording;
  const Member span = member_of(recording, threads);
  TeamMember member{
      std::move(name), recording.threads[threads[0]].process, {}, span.start_ns, span.end_ns};
  for (const ThreadId thread : threads) {
    const bool is_life =
        are_lives ? !is_inner(recording, threads, thread) : recording.is_main(thread);
    member.lives += is_life ? recording.threads[thread].lives : 0;
    if (is_life || model.workers.is_active[thread]) member.threads.push_back(thread);
  }
  return member;
}

double useful_s(const Model& model, const std::vector<int>& threads) {
  double total_s = 0;
  for (const ThreadId thread : threads)
    total_s += model.ledger.threads[thread].cpu_s() - model.ledger.threads[thread].in[kSpinning];
  return total_s;
}

// A serial program's BLAS threads spin after each of its few calls, and are no pool that starves.
bool is_idle_runtime(const Model& model, const Team& team) {
  double main_s = 0;
  double others_s = 0;
  for (const TeamMember& member : team.members) {
    if (!model.recording.is_main(member.threads[0]) &&
        !model.recording.threads[member.threads[0]].runtime())
      return false;
    double& busiest_s = model.recording.is_main(member.threads[0]) ? main_s : others_s;
    busiest_s = std::max(busiest_s, useful_s(model, member.threads));
  }
  return team.of_threads && others_s * kHelperDivisor < main_s;
}

// Where one thread does most of the work, the thread that takes what it makes: another worker, or
// the main thread that started it.
std::optional<Team> find_consumer(const Model& model, const std::vector<Team>& singles) {
  const Recording& recording = model.recording;
  const auto by_work = [&](const Team& a, const Team& b) {
    return useful_s(model, a.members[0].threads) < useful_s(model, b.members[0].threads);
  };
  if (singles.size() > 2 || singles[0].of_ranks) return std::nullopt;
  const Team& producer = *std::max_element(singles.begin(), singles.end(), by_work);
  const std::vector<int>& producing = producer.members[0].threads;
  Team consumer = *std::min_element(singles.begin(), singles.end(), by_work);
  if (singles.size() == 1) {
    const int busiest = *std::max_element(producing.begin(), producing.end(), [&](int a, int b) {
      return useful_s(model, {a}) < useful_s(model, {b});
    });
    const Process& own = recording.process_of(busiest);
    if (recording.is_main(busiest) && own.parent == kNone) return std::nullopt;
    const Process& process = recording.is_main(busiest) ? recording.processes[own.parent] : own;
    if (process.threads.empty() ||
        catalog::launcher_of(process.program()) != catalog::Launcher::None ||
        catalog::is_shell(process.program()))
      return std::nullopt;
    consumer = {{member_from(model, "the main thread", {process.threads[0]}, true)},
                false,
                &process == &own};
  }
  const std::vector<int>& threads = consumer.members[0].threads;
  const TeamMember& made = producer.members[0];
  const TeamMember& taken = consumer.members[0];
  const int64_t together_ns =
      std::min(made.end_ns, taken.end_ns) - std::max(made.start_ns, taken.start_ns);
  consumer.consumes = 2 * together_ns > made.end_ns - made.start_ns &&
                      useful_s(model, threads) >= kLeastConsumerWork * useful_s(model, producing) &&
                      works_throughout(recording, threads);
  return consumer.consumes ? std::optional(consumer) : std::nullopt;
}

}  // namespace

std::vector<Team> find_teams(const Model& model) {
  std::map<int, Team> by_id;
  for (const Worker& worker : model.workers.list) {
    Team& team = by_id[worker.team];
    team.of_ranks = (team.of_ranks || team.members.empty()) && worker.kind == WorkerKind::Rank &&
                    model.mpi.ranks.contains(worker.process);
    team.of_threads = worker.kind == WorkerKind::Thread;
    if (team.of_threads && is_inner(model.recording, worker.threads, worker.threads.back()))
      team.has_inner_teams = true;
    team.members.push_back(member_from(model, worker.name, worker.threads, team.of_threads));
  }
  std::vector<Team> pools;
  std::vector<Team> singles;
  for (auto& [id, team] : by_id) {
    if (is_idle_runtime(model, team)) {
      std::erase_if(team.members, [&](const TeamMember& each) {
        return !model.recording.is_main(each.threads[0]);
      });
    }
    (team.members.size() > 1 ? pools : singles).push_back(std::move(team));
  }
  if (pools.empty() && !singles.empty()) {
    auto consumer = find_consumer(model, singles);
    // Its producer may be one that sleeps, and so is no worker.
    const TeamMember& only = singles[0].members[0];
    singles[0].consumes = singles.size() == 1 &&
                          !catalog::is_shell(model.recording.processes[only.process].program()) &&
                          works_throughout(model.recording, only.threads);
    pools = consumer ? std::vector<Team>{std::move(*consumer)} : std::move(singles);
  }
  for (Team& team : pools) {
    team.start_ns = INT64_MAX;
    for (const TeamMember& member : team.members) {
      team.start_ns = std::min(team.start_ns, member.start_ns);
      team.end_ns = std::max(team.end_ns, member.end_ns);
    }
  }
  return pools;
}

std::vector<int> find_feeders(const Model& model, const Team& team) {
  const Recording& recording = model.recording;
  std::set<int> own_threads;
  std::set<int> own;
  std::set<int> parents;
  std::set<int> ancestors;
  for (const TeamMember& member : team.members) {
    for (const ThreadId thread : member.threads) {
      own_threads.insert(thread);
      own.insert(recording.threads[thread].process);
      parents.insert(recording.process_of(thread).parent);
    }
  }
  for (int above : parents) {
    while (above != kNone && ancestors.insert(above).second)
      above = recording.processes[above].parent;
  }
  std::map<int, int> team_sizes;
  for (const Worker& worker : model.workers.list) ++team_sizes[worker.team];
  std::vector<int> feeders;
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    const int index = recording.threads[thread].process;
    const Process& process = recording.processes[index];
    const WorkerId worker = model.workers.worker_of[thread];
    const bool related = own.contains(index)
                             ? team.of_threads
                             : ancestors.contains(index) || own.contains(process.parent) ||
                                   (process.parent != kNone && parents.contains(process.parent));
    if (related && !own_threads.contains(thread) && !recording.threads[thread].runtime() &&
        catalog::launcher_of(process.program()) == catalog::Launcher::None &&
        !catalog::is_shell(process.program()) &&
        (worker == kNone || team_sizes[model.workers.list[worker].team] < 2)) {
      feeders.push_back(thread);
    }
  }
  return feeders;
}

}  // namespace perfwrap::model
