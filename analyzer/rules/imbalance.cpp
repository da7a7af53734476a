// imbalance: workers wait for the slowest, be it always the same or a different one each step.
#include <fmt/core.h>

#include "analyzer/model/efficiency.h"
#include "analyzer/model/lateness.h"
#include "analyzer/model/programs.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"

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

Fix steady_fix(const Situation& situation, const model::Team& team, const model::Lateness& late) {
  const Model& model = situation.model;
  if (late.cause != "work" && late.cause != "unknown" && late.cause != "sleep")
    return {"Remove what holds it up: " + late.reason + "."};
  const Thread& last = model.recording.threads[team.members.back().threads[0]];
  if (const auto runtime = model::runtime_of(last);
      runtime && runtime->is_openmp && team.of_threads) {
    return paste_fix("Let the threads take the loop's iterations as they become free:",
                     "#pragma omp parallel for schedule(dynamic)");
  }
  if (team.of_ranks && program_name(model.recording.processes[team.members[0].process].program())
                           .starts_with("lmp")) {
    return paste_fix("Divide the box by where the atoms are. In the LAMMPS input, before run:",
                     "balance 1.0 shift xyz 20 1.0");
  }
  return {
      team.of_ranks
          ? "Divide the work so that each rank gets as much, by its cost rather than by its size."
          : "Divide the work evenly, or cut it into more and smaller tasks that workers take as "
            "they become free."};
}

Fix changing_fix(const Model& model, const model::Team& team) {
  std::string text =
      "Let each worker do several steps before they meet, so that slow ones even out, or do not "
      "wait for the "
      "slowest. Asynchronous steps change the results.";
  if (runs_matlab(model, team))
    text += " In MATLAB's trainers that is ParallelizationOptions.Mode = \"async\".";
  if (team.of_threads)
    text += " If the threads take turns at a lock instead, hold it for less of the work.";
  return {text};
}

std::vector<int> always_late(const std::vector<model::Lateness>& late) {
  std::vector<int> threads;
  for (const model::Lateness& each : late) {
    if (each.always)
      threads.insert(threads.end(), each.member->threads.begin(), each.member->threads.end());
  }
  return threads;
}

}  // namespace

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
  Finding finding{.basis = kMeasured};
  if (steady) {
    const model::Lateness& worst = late[0];
    const std::string who =
        late.size() == 1 ? "always " + worst.member->name
                         : fmt::format("always {} or {} more", worst.member->name, late.size() - 1);
    finding.summary = fmt::format("{} {} for the slowest of them, which is {}.",
                                  team_does(team, "wait"), share_of_run(model, kForPeer), who);
    if (!worst.reason.empty())
      finding.evidence.push_back(
          fmt::format("{} was late because {}.", capitalised(worst.member->name), worst.reason));
    finding.fix = steady_fix(situation, team, worst);
  } else {
    finding.summary = fmt::format("{} {} for the slowest of them, a different one each time.",
                                  team_does(team, "wait"), share_of_run(model, kForPeer));
    finding.evidence.emplace_back(
        "Each is late about as often as it waits, so their totals hide it.");
    if (const auto spot = model::hottest_in_stacks(model, team.stacks[kForPeer])) {
      finding.evidence.push_back(fmt::format("The slowest was in {} for {} of the waiting.",
                                             hot_spot_text(*spot), percent_text(spot->share, 1)));
    }
    finding.fix = changing_fix(model, team);
  }
  if (const auto efficiency = model::measure_efficiency(model, team)) {
    finding.evidence.push_back(fmt::format("Over the whole run the load balance is {}.",
                                           percent_text(efficiency->load_balance, 1)));
    const double at_work =
        efficiency->load_balance * efficiency->communication * count_of(team.members);
    if (!steady && at_work < kOneAtATime) {
      finding.evidence.emplace_back("Hardly ever do two of them work at once.");
      finding.fix.text =
          "If each task is awaited before the next starts, as with Pool.apply or along a chain of "
          "ranks, start them all first, as map and apply_async do. Otherwise: " +
          finding.fix.text;
    }
  }
  finding.focus.threads = steady ? always_late(late) : threads_of(team);
  // Steps that differ at random never even out entirely.
  return Found{.finding = finding, .saving = saving_of(model, kForPeer, steady ? 0.8 : 0.6, 1.05)};
}

}  // namespace perfwrap::rules
