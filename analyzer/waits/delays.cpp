#include "analyzer/waits/delays.h"

#include "analyzer/waits/delays/member_time.h"
#include "analyzer/waits/delays/memory_delays.h"
#include "analyzer/waits/delays/own_delays.h"
#include "analyzer/waits/delays/pool_delays.h"
#include "analyzer/waits/delays/rank_delays.h"
#include "analyzer/waits/delays/teams.h"

namespace perfwrap::model {
namespace {

// The busiest of those that are there; else the next to start, or the last.
int choose_team(const Model& model, const std::vector<Team>& teams, int window) {
  const Windows& windows = model.ledger.windows;
  std::pair<int, double> best_score{-1, 0};
  int best = kNone;
  for (int index = 0; index < count_of(teams); ++index) {
    const Team& team = teams[index];
    std::pair<int, double> score{0, static_cast<double>(team.end_ns)};
    if (windows.overlap_s(window, team.start_ns, team.end_ns) > 0) {
      score = {2, 0};
      for (const MemberTime& time : measure_members(model, team, window))
        score.second += time.account.runnable_s();
    } else if (windows.at(team.start_ns) >= window) {
      score = {1, -static_cast<double>(team.start_ns)};
    }
    if (score > best_score) best = index;
    best_score = std::max(best_score, score);
  }
  return best;
}

// Waiting is taken to be for work, but a job may also sleep. No more CPU time can go than was used.
void limit_cpu_time(const Model& model, int window, std::array<Cost, kDelayCount>& costs) {
  double used_s = 0;
  for (const auto& windows : model.ledger.nodes) {
    for (const Slice& slice : windows[window].slices) used_s += slice.useful_s();
  }
  for (Cost& cost : costs) cost.cpu_s = std::min(cost.cpu_s, used_s);
}

}  // namespace

double Delays::total_s(Delay delay) const {
  double total = 0;
  for (const auto& costs : windows) total += costs[delay].wall_s;
  return total;
}

const Team& Delays::worst_team(Delay delay) const {
  std::vector<double> lost_s(teams.size());
  for (size_t at = 0; at < windows.size(); ++at) lost_s[team_of[at]] += windows[at][delay].wall_s;
  return teams[std::max_element(lost_s.begin(), lost_s.end()) - lost_s.begin()];
}

const Team* Delays::main_team() const {
  if (teams.empty()) return nullptr;
  std::vector<int> led(teams.size());
  for (const int team : team_of) ++led[team];
  return &teams[std::max_element(led.begin(), led.end()) - led.begin()];
}

Delays find_delays(const Model& model) {
  const int count = model.ledger.windows.count;
  Delays delays{find_teams(model)};
  delays.windows.resize(count);
  std::map<int, std::vector<int>> windows_of;
  for (int at = 0; at < count; ++at) {
    delays.team_of.push_back(choose_team(model, delays.teams, at));
    if (delays.team_of[at] != kNone) windows_of[delays.team_of[at]].push_back(at);
  }
  for (const auto& [index, windows] : windows_of) {
    TeamWindows part{model, delays.teams[index], delays.windows};
    for (const int at : windows) part.members[at] = measure_members(model, part.team, at);
    const OwnDelays own(part);
    part.team.of_ranks ? add_rank_delays(part) : add_pool_delays(part, own);
    add_memory_delays(part, own.feeders());
    own.add_storage_work();
  }
  for (int at = 0; at < count; ++at) limit_cpu_time(model, at, delays.windows[at]);
  return delays;
}

}  // namespace perfwrap::model
