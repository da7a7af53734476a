// imbalance: workers wait for the slowest, be it always the same or a different one each step.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "analyzer/waits/efficiency.h"
#include "analyzer/waits/lateness.h"

namespace perfwrap::rules {
namespace {

using model::kForPeer;

// Of the run. With more in calls that could not be split, a changing straggler could hide there.
constexpr double kMostUnsplit = 0.2;

// Workers at work, on average. Hand-overs overlap a little.
constexpr double kOneAtATime = 1.1;

bool is_mostly_unsplit(const Model& model) {
  double unsplit_s = 0;
  for (const auto& [process, rank] : model.mpi.ranks)
    unsplit_s += rank.total.unsplit_s / count_of(model.mpi.ranks);
  return unsplit_s > kMostUnsplit * model.wall_s() &&
         unsplit_s > 2 * model.delays.total_s(kForPeer);
}

Fix steady_fix(const Model& model, const model::Team& team, const model::Lateness& late) {
  if (late.cause != "work" && late.cause != "unknown" && late.cause != "sleep")
    return {"Remove what holds it up: " + late.reason + "."};
  // An OpenMP team's first thread is the program's own.
  const Subject last{team.members.back().process, team.members.back().threads[0]};
  Fix fix = advice_on(model, last, team.of_ranks ? Topic::UnevenRanks : Topic::UnevenThreads);
  return fix.advice.empty() ? advice_on(model, last, Topic::UnevenProcesses) : fix;
}

Fix changing_fix(const Model& model, const model::Team& team) {
  Fix fix{
      "Let each worker do several steps before they meet, so that slow ones even out, or do not "
      "wait for the slowest. Asynchronous steps change the results."};
  fix.advice += advice_on(model, subject_of(team), Topic::Asynchronous).advice;
  if (team.of_threads)
    fix.advice += " If the threads take turns at a lock instead, hold it for less of the work.";
  return fix;
}

// "rank 3", "rank 3 or rank 5", "one of rank 3, rank 5 and 2 more"
Text names_of(const std::vector<model::Lateness>& late) {
  Strings names;
  for (const model::Lateness& each : late) names.push_back(each.member->name);
  return names.size() <= 2 ? Text(join(names, " or ")) : phrase("one of {}", list_text(names, 3));
}

std::vector<int> always_late(const std::vector<model::Lateness>& late) {
  std::vector<int> threads;
  for (const model::Lateness& each : late) {
    if (each.always)
      threads.insert(threads.end(), each.member->threads.begin(), each.member->threads.end());
  }
  return threads;
}

Answer imbalance(const Situation& situation) {
  const Model& model = situation.model;
  if (is_mostly_unsplit(model)) {
    return CannotJudge{
        "the ranks spend much time in MPI calls that cannot be split into waiting and transfer, "
        "such as polls"};
  }
  if (is_negligible(model, kForPeer)) return Clear{};
  const model::Team& team = model.delays.worst_team(kForPeer);
  const std::vector<model::Lateness> late = model::find_late_members(model, team);
  const bool steady = !late.empty() && late[0].always;
  Finding finding;
  if (steady) {
    const model::Lateness& worst = late[0];
    finding.summary =
        phrase("{} {} for the slowest of them, which is always {}.", team_does(team, "wait"),
               share_of_run(model, kForPeer), names_of(late));
    if (!worst.reason.empty())
      finding.evidence.push_back(
          phrase("{} was late because {}.", capitalised(worst.member->name), worst.reason));
    finding.fix = steady_fix(model, team, worst);
  } else {
    finding.summary = phrase("{} {} for the slowest of them, a different one each time.",
                             team_does(team, "wait"), share_of_run(model, kForPeer));
    finding.evidence.emplace_back(
        "Each is late about as often as it waits, so their totals hide it.");
    if (const auto spot = model::hottest_in_stacks(model, team.stacks[kForPeer])) {
      finding.evidence.push_back(phrase("The slowest was in {} for {} of the waiting.",
                                        hot_spot_text(*spot), percent_text(spot->share, 1)));
    }
    finding.fix = changing_fix(model, team);
  }
  if (const auto efficiency = model::measure_efficiency(model, team)) {
    finding.evidence.push_back(phrase("Over the whole run the load balance is {}.",
                                      percent_text(efficiency->load_balance, 1)));
    const double at_work =
        efficiency->load_balance * efficiency->communication * count_of(team.members);
    if (!steady && at_work < kOneAtATime) {
      finding.evidence.emplace_back("Hardly ever do two of them work at once.");
      finding.fix =
          after(advice_on(model, subject_of(team), Topic::TakingTurns).advice + " Otherwise:",
                finding.fix);
    }
  }
  finding.focus.threads = steady ? always_late(late) : threads_of(team);
  // Steps that differ at random never even out entirely.
  return Found{.finding = finding, .saving = saving_of(model, kForPeer, steady ? 0.8 : 0.6, 1.05)};
}

}  // namespace

extern const Rule kImbalanceRule{imbalance, kQueueTimes | kMpiCalls, 0.12};

}  // namespace perfwrap::rules
