// imbalance: workers wait for the slowest, be it always the same or a different one each step.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/batches.h"
#include "analyzer/rules/mpi_patterns.h"
#include "analyzer/rules/peers.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/rules/waste.h"
#include "analyzer/waits/efficiency.h"
#include "analyzer/waits/lateness.h"
#include "catalog/activities.h"

namespace perfwrap::rules {
namespace {

using model::Lane;
using model::Step;

// The members, as lateness takes them.
model::Team team_of(const Model& model, const PeerWaits& waits) {
  const model::JobRole& role = model.roles.list[waits.role];
  for (const model::Team& team : model.teams) {
    const auto is_in_role = [&](const model::TeamMember& member) {
      return model.roles.of[member.threads[0]] == waits.role;
    };
    if (count_of(team.members) == role.size() && std::ranges::all_of(team.members, is_in_role))
      return team;
  }
  model::Team team{TimeSpan{0, model.recording.wall_ns}};
  for (const std::vector<int>& slot : role.slots) {
    const WorkerId worker = model.workers.worker_of[slot[0]];
    model::TeamMember& member = team.members.emplace_back(model::TeamMember{
        worker != kNone ? model.workers.list[worker].name
                        : fmt::format("thread {}", model.recording.threads[slot[0]].tid),
        model.recording.threads[slot[0]].process, slot});
    for (const ThreadId thread : slot) {
      member.waited_s += waits.waited_s.contains(thread) ? waits.waited_s.at(thread) : 0;
      member.caused_s += waits.caused_s.contains(thread) ? waits.caused_s.at(thread) : 0;
    }
  }
  return team;
}

Fix steady_fix(const Model& model, RoleId role, bool of_ranks, const model::Lateness& late) {
  if (late.cause != "work" && late.cause != "unknown" && late.cause != "sleep")
    return {"Remove what holds it up: " + late.reason + "."};
  return advice_on(model, subject_of(model, role),
                   of_ranks ? Topic::UnevenRanks : Topic::UnevenWorkers);
}

// "rank 3", "rank 3 or rank 5", "one of rank 3, rank 5 and 2 more"
Text names_of(const std::vector<model::Lateness>& late) {
  Strings names;
  for (const model::Lateness& each : late) names.push_back(each.member->name);
  return names.size() <= 2 ? Text(join(names, " or ")) : phrase("one of {}", list_text(names, 3));
}

// The time in a function that most of the members' steps do without, if the late ones are in it.
std::optional<model::Share> rare_cause(const Situation& situation, RoleId role,
                                       const model::Picked& late) {
  const Model& model = situation.model;
  Weights functions;
  for (const auto& [stack, seconds] : late.stacks)
    functions[model::culprit_of(model, stack)] += seconds;
  if (functions.empty() || 2 * largest(functions).second < late.seconds) return std::nullopt;
  const model::Share works = model::of_role(model, role);
  const model::Share share =
      works *
      model::in_stacks(situation.trace, [&, function = largest(functions).first](StackId stack) {
        return model::culprit_of(model, stack) == function;
      });
  double tasks = 0;
  double with_it = 0;
  double task_s = 0;
  double in_it_s = 0;
  situation.trace.each_step([&](const model::PartTrace&, const Lane& lane, const Step& step) {
    task_s += works(lane, step) * step.seconds;
    in_it_s += share(lane, step) * step.seconds;
    if (step.kind != Step::kAwait || task_s < model::kShortestTaskS) return;
    ++tasks;
    with_it += in_it_s / task_s;
    task_s = in_it_s = 0;
  });
  return 4 * with_it < tasks ? std::optional(share) : std::nullopt;
}

// The one rank, of another role, from which the members get most of what they wait for. Or kNone.
RoleId master_rank_of(const Model& model, RoleId role) {
  const auto most = std::ranges::find(model.waiting.edges, role, &model::RoleEdge::role);
  return most != model.waiting.edges.end() && most->through == model::Through::Mpi &&
                 most->waits_for != kNone && model.roles.list[most->waits_for].size() == 1
             ? most->waits_for
             : RoleId();
}

// The CPU time that the fixes so far remove.
double spared_s(const Verdict& verdict) {
  double total_s = 0;
  for (const auto& [rule, seconds] : verdict.spared_cpu_s) total_s += seconds;
  return total_s;
}

Answer of_members(const Situation& situation, const PeerWaits& waits) {
  const Model& model = situation.model;
  const model::JobRole& role = model.roles.list[waits.role];
  // How a library shares its own work out, as a compiler's threads do, is not the user's to change.
  const auto is_users = [&](ThreadId thread) {
    return model.workers.is_active[thread] || model.recording.is_main(thread);
  };
  if (role.place.function.empty() && std::ranges::none_of(role.members, is_users)) return Clear{};
  const model::Change evenly = model::evened_out(role.members);
  if (situation.gain_of(evenly) < model::kWorthwhileGain) return Clear{};
  const model::Team team = team_of(model, waits);
  const std::vector<model::Lateness> late = model::find_late_members(model, team);
  const model::Picked picked = model::pick(situation.trace, waits.late);
  const bool steady = !late.empty() && late[0].always;
  std::optional<model::HotSpot> spot = model::spot_of(model, picked);
  const auto rare = spot && !steady ? rare_cause(situation, waits.role, picked) : std::nullopt;
  // The function that makes the difference need not be the largest, nor the last.
  if (const auto& excess = steady ? late[0].spot : waits.excess; excess && !rare) spot = excess;
  // The replay spreads what an earlier fix removes evenly, though it may have been the late one's.
  // So only waiting beyond all that is sure to stay.
  if (spot && situation.has_blamed(where_of(model, waits.role, spot)) &&
      largest(waits.waited_s).second - spared_s(situation.so_far) <
          kFaultOfProgram * situation.wall_s)
    return Clear{};
  Found found{evenly, Finding{.where = where_of(model, waits.role, spot)}};
  Finding& finding = *found.finding;
  finding.summary =
      phrase("{} {} for the slowest of them, {}{}.", role_does(model, waits.role, "wait"),
             share_of_time(model, waits.role, waits.waited_s),
             steady ? "which is always " + names_of(late) : "a different one each time",
             spot ? ", in " + hot_spot_text(*spot) : "");
  if (steady) {
    if (!late[0].reason.empty())
      finding.evidence.push_back(
          phrase("{} was late because {}.", capitalised(late[0].member->name), late[0].reason));
    finding.fix = steady_fix(model, waits.role, team.of_ranks, late[0]);
    for (const model::Lateness& each : late)
      std::ranges::copy(each.member->threads, std::back_inserter(finding.focus.threads));
    found.doubt = {0.8, 1};
  } else {
    finding.evidence.emplace_back(
        "Each is late about as often as it waits, so their totals hide it.");
    finding.fix = advice_on(model, subject_of(model, waits.role), Topic::Asynchronous);
    finding.fix.advice =
        "Let each worker do several steps before they meet, so that slow ones even out, or do not "
        "wait for the slowest. Asynchronous steps change the results." +
        finding.fix.advice;
    if (const RoleId master = master_rank_of(model, waits.role); master != kNone) {
      finding.fix.advice += phrase(
          " If the tasks are independent, let {} take results as they come, with MPI_ANY_SOURCE or "
          "MPI_Waitany, and send each sender its next task at once.",
          role_text(model, master));
    }
    finding.focus.threads = role.members;
    // Steps that differ at random never even out entirely.
    found.doubt = {0.6, 1};
    if (rare) {
      finding.evidence.emplace_back(
          "Most steps do without that function. The gain is for making it quick.");
      finding.fix =
          after("Make that function faster, or prepare its result ahead of time. Otherwise:",
                finding.fix);
      finding.basis = Basis::UpperBound;
      found.change = model::scaled(*rare, 0);
    }
  }
  add_wait_pattern(model, waits.role, finding);
  add_spinning(model, waits.role, finding);
  if (const auto efficiency = model::measure_efficiency(model, team))
    finding.evidence.push_back(phrase("Over the whole run the load balance is {}.",
                                      percent_text(efficiency->load_balance, 1)));
  return found;
}

bool awaits_tasks(const Model& model, ThreadId master) {
  Weights stacks;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (thread != master && model.roles.master_of[thread] != master) continue;
    for (const CpuStack& sample : model.recording.threads[thread].cpu_stacks) {
      if (sample.stack != kNone) ++stacks[sample.stack];
    }
  }
  return model::share_through(model, stacks, [](const Frame& frame) {
           return catalog::awaits_tasks(frame.place.function);
         }) > model::kSlightShare;
}

Answer of_runtime_teams(const Situation& situation) {
  const Model& model = situation.model;
  const model::Picked uneven = model::pick(situation.trace, [](const Lane&, const Step& step) {
    return step.team == model::TeamPart::Uneven ? 1.0 : 0;
  });
  const auto team = std::ranges::find_if(model.roles.list, &model::JobRole::is_team);
  if (situation.is_slight(uneven) || team == model.roles.list.end() ||
      situation.so_far.said_by("nested-threads") != nullptr)
    return Clear{};
  const RoleId role = main_role(model, uneven.threads);
  std::optional<model::HotSpot> spot = model::spot_of(model, uneven);
  Text share = share_of_time(model, role, uneven.threads);
  Text evidence = "One of them computes for longer than the others in the same loop.";
  if (const model::TeamRegions* regions = model.regions_of(largest(uneven.threads).first)) {
    if (regions->has_too_few_samples)
      return clear_unless_it_gains(situation, model::with_even_teams());
    const model::Region& worst = regions->worst(&model::Region::imbalance_s);
    evidence = phrase("The average thread waits {} of the {} in the parallel region of {}.",
                      duration_text(worst.imbalance_s), duration_text(worst.wall_s()),
                      model::hot_spot_text({worst.place}));
    if (!spot) spot = {worst.place};
    share = phrase("{} of the run",
                   percent_text(regions->sum_s(&model::Region::imbalance_s), model.wall_s()));
  }
  std::vector<int> masters;
  for (const auto& [thread, seconds] : uneven.threads) masters.push_back(thread);
  Finding finding{
      .summary = phrase("The threads of a team wait {} for the slowest of them{}.", share,
                        spot ? ", in " + hot_spot_text(*spot) : ""),
      .evidence = {evidence},
      .basis = Basis::Modelled,
      .fix = advice_on(model, {model.recording.threads[team->members[0]].process, team->members[0]},
                       Topic::UnevenWorkers),
      .focus = {masters},
      .where = where_of(model, role, spot)};
  if (awaits_tasks(model, largest(uneven.threads).first))
    finding.fix = advice_on(model, {}, Topic::EarlyTaskwait);
  return Found{model::with_even_teams(), finding, std::nullopt, {0.6, 1}};
}

Answer imbalance(const Situation& situation) {
  const std::optional<PeerWaits> waits = find_peer_waits(situation);
  if (waits && !waits->take_turns && situation.model.roles.list[waits->role].size() > 1) {
    if (Answer answer = of_members(situation, *waits); std::holds_alternative<Found>(answer))
      return answer;
  }
  if (const auto found = of_batches(situation)) return *found;
  if (situation.model.mpi.is_mostly_unsplit(situation.model.wall_s())) {
    return CannotJudge{
        "the ranks spend much time in MPI calls that cannot be split into waiting and transfer, "
        "such as polls with work between them"};
  }
  return of_runtime_teams(situation);
}

}  // namespace

extern const Rule kImbalanceRule{imbalance, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
