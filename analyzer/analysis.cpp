#include "analyzer/analysis.h"

#include "analyzer/rules/judge.h"

namespace perfwrap {

Analysis::Analysis(const model::Model& of)
    : model(of),
      verdict(rules::judge(of)),
      totals(total_of_run(of)),
      profile(make_profile(of)),
      gaps(find_gaps(of, profile)),
      phases(measure_phases(of)),
      last_calls(find_last_calls(of)),
      tcp_totals(model::total_tcp(of.recording)),
      devices(model::find_devices(of.recording)) {
  for (const model::Worker& worker : of.workers.list)
    workers.push_back(total_of_worker(of, worker));
  const model::Team* main = of.delays.main_team();
  if (main == nullptr) return;
  late_members = find_late_members(of, *main);
  for (const model::Team& team : of.delays.teams) {
    if (const auto efficiency = measure_efficiency(of, team))
      efficiencies.emplace(&team == main ? efficiencies.begin() : efficiencies.end(), &team,
                           *efficiency);
  }
}

}  // namespace perfwrap
