#include "analyzer/waits/teams.h"

#include "analyzer/roles/groups.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// In the ledger or in polls, a member's waits have no known end. Those that wait least are the ones
// waited for.
template <class WaitedS>
void add_unmatched_waits(Team& team, WaitedS waited_s) {
  TeamMember& least = *std::ranges::min_element(team.members, {}, waited_s);
  const double least_s = waited_s(least);
  for (TeamMember& member : team.members) {
    member.waited_s += waited_s(member) - least_s;
    least.caused_s += waited_s(member) - least_s;
  }
}

// MPI's own figures have all that ranks wait for, but for their sleeps between polls.
void add_blames(const Roles& roles, const Waiting& waiting, Team& team) {
  std::map<int, TeamMember*> by_thread;
  for (TeamMember& member : team.members) {
    for (const ThreadId thread : member.threads) by_thread[thread] = &member;
  }
  for (const Blame& blame : waiting.blames) {
    const auto waiter = by_thread.find(blame.thread);
    const auto root = by_thread.find(blame.root);
    if (waiter == by_thread.end() || root == by_thread.end() || waiter->second == root->second ||
        roles.master_of[blame.thread] != kNone ||
        (team.of_ranks && blame.through != Through::Polling))
      continue;
    waiter->second->waited_s += blame.seconds;
    root->second->caused_s += blame.seconds;
  }
}

void add_mpi_waits(const Measurements& model, Team& team) {
  int64_t last_end_ns = 0;
  for (TeamMember& member : team.members) {
    const RankWaits& rank = model.mpi.ranks.at(member.process);
    member.waited_s = rank.total.waiting_s;
    member.caused_s = rank.caused_s;
    last_end_ns = std::max(last_end_ns, rank.end_ns);
  }
  add_unmatched_waits(team, [&](const TeamMember& member) {
    const RankWaits& rank = model.mpi.ranks.at(member.process);
    return rank.total.unsplit_s + (rank.finalized ? to_seconds(last_end_ns - rank.end_ns) : 0);
  });
}

void add_pool_waits(const Measurements& model, const Roles& roles, Team& team) {
  add_unmatched_waits(team, [&](const TeamMember& member) {
    const Account& account = model.ledger.threads[member.threads[0]];
    const bool is_of_runtime = roles.master_of[team.members.back().threads[0]] != kNone;
    return to_seconds(team.end_ns - member_of(model.recording, member.threads).end_ns) +
           (is_of_runtime ? account.in[kSpinning] + account.in[kOnLock] : 0);
  });
}

}  // namespace

std::vector<Team> find_teams(const Measurements& model, const Roles& roles,
                             const Waiting& waiting) {
  std::map<int, Team> by_id;
  std::map<int, double> busy_s;
  for (const Worker& worker : model.workers.list) {
    Team& team = by_id[worker.team];
    const Member life = member_of(model.recording, worker.threads);
    const bool is_first = team.members.empty();
    team.start_ns = is_first ? life.start_ns : std::min(team.start_ns, life.start_ns);
    team.end_ns = std::max(team.end_ns, life.end_ns);
    team.of_ranks = (team.of_ranks || is_first) && worker.kind == WorkerKind::Rank &&
                    model.mpi.ranks.contains(worker.process);
    TeamMember& member = team.members.emplace_back(TeamMember{worker.name, worker.process});
    std::ranges::copy_if(worker.threads, std::back_inserter(member.threads), [&](int thread) {
      return model.workers.is_active[thread] || model.recording.is_main(thread) ||
             thread == worker.threads[0];
    });
    busy_s[worker.team] += to_seconds(life.demand_ns);
  }
  std::vector<Team> teams;
  for (; !busy_s.empty(); busy_s.erase(largest(busy_s).first)) {
    Team& team = by_id[largest(busy_s).first];
    if (team.members.size() < 2) continue;
    team.of_ranks ? add_mpi_waits(model, team) : add_pool_waits(model, roles, team);
    add_blames(roles, waiting, team);
    teams.push_back(std::move(team));
  }
  return teams;
}

}  // namespace perfwrap::model
