#include "analyzer/analysis.h"

#include "analyzer/launch_verdicts.h"
#include "analyzer/predict/next_request.h"
#include "analyzer/predict/program_changes.h"
#include "analyzer/rules/judge.h"
#include "analyzer/rules/role_words.h"

namespace perfwrap {

namespace {

// As POP does: by a replay in which messages take no time.
void split_communication(const model::Baseline& baseline,
                         std::span<std::pair<const model::Team*, model::Efficiency>> teams) {
  const model::Model& of = *baseline.trace.model;
  if (teams.empty() || !teams[0].first->of_ranks || of.mpi.is_mostly_unsplit(of.wall_s())) return;
  const model::Share in_ranks = [&](const model::Lane& lane, const model::Step&) {
    return lane.thread != kNone && of.recording.threads[lane.thread].uses_mpi ? 1.0 : 0;
  };
  const model::Change instant =
      model::scaled(in_ranks * model::for_purpose(model::Purpose::HandOver), 0);
  const double saved_s = baseline.outcome.wall_s - replay_with(baseline.trace, instant).wall_s;
  // The saving cannot be divided among several worlds.
  if (std::ranges::count_if(teams, [](const auto& each) { return each.first->of_ranks; }) > 1)
    return;
  model::Efficiency& figures = teams[0].second;
  figures.transfer = std::clamp(1 - saved_s / figures.span_s, figures.communication, 1.0);
  figures.serialisation = figures.communication / *figures.transfer;
}

}  // namespace

Analysis::Analysis(const model::Model& of)
    : model(of),
      baseline(of),
      paces(find_paces(baseline.trace)),
      launches(judge_launches(of.recording)),
      verdict(launches.empty() ? rules::judge(baseline, paces) : sum_up(launches, of.wall_s())),
      delays(find_delays(baseline.trace)),
      totals(total_of_run(of)),
      profile(make_profile(of)),
      gaps(find_gaps(of, profile)),
      phases(measure_phases(of)),
      last_calls(find_last_calls(of)),
      tcp_totals(model::total_tcp(of.recording)) {
  for (const model::Worker& worker : of.workers.list)
    workers.push_back(total_of_worker(of, worker));
  if (!of.teams.empty()) late_members = find_late_members(of, of.teams[0]);
  for (const model::Team& team : of.teams) {
    if (const auto efficiency = measure_efficiency(of, team))
      efficiencies.emplace_back(&team, *efficiency);
  }
  if (gaps.complete) request = plan_request(baseline);
  if (verdict.judged == 0 || of.wall_s() < model::kShortestRunS || !baseline.is_faithful())
    paces.clear();
  if (!paces.empty()) split_communication(baseline, efficiencies);
  if (paces.empty()) return;
  const model::Pace& pace = paces[0];
  pace_summary = rules::pace_text(of, pace) + ". " + rules::twice_text(baseline.trace, pace);
  scaling[kNone] = scale_cpus(baseline);
  // One thread that leads the others cannot simply be doubled.
  const auto largest = std::ranges::max_element(of.roles.list, {}, &model::JobRole::size);
  const RoleId role = of.roles.list[pace.role].size() > 1
                          ? pace.role
                          : RoleId(static_cast<int>(largest - of.roles.list.begin()));
  if (of.roles.list[role].size() > 1) scaling[role] = scale_role(baseline, role);
}

}  // namespace perfwrap
