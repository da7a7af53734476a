#include "analyzer/rules/stage_fix.h"

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// The fewest members that gain about as much as any number that was tried, with that gain.
std::pair<int, double> best_size(const Situation& situation, RoleId role) {
  const int now = situation.model.roles.list[role].size();
  std::pair best(now, 1.0);
  for (int members = 2 * now; members <= 8 * now; members *= 2) {
    const double gain = situation.gain_of(model::resized(role, members));
    if (gain < model::kWorthwhileGain * best.second) break;
    best = {members, gain};
  }
  return best;
}

void advise(const Situation& situation, const model::Pace& pace, const std::vector<Other>& others,
            Finding& finding) {
  const Model& model = situation.model;
  const model::JobRole& role = model.roles.list[pace.role];
  const Text what = pace.spot ? "that function" : "what it does";
  const bool starts_others = std::ranges::any_of(
      others, [&](const Other& other) { return starter_of(model, other.role) == pace.role; });
  const bool is_leader =
      role.size() == 1 && (starts_others || model.recording.threads[role.members[0]].uses_mpi);
  const auto [members, gain] = is_leader ? std::pair(1, 1.0) : best_size(situation, pace.role);
  if (members > role.size()) {
    const Topic topic =
        model.recording.is_main(role.members[0]) ? Topic::ProcessCount : Topic::ThreadCount;
    finding.evidence.push_back(phrase("{} of them instead of {} would give {}{}.", members,
                                      role.size(), factor_text(gain),
                                      model::must_divide_to_resize(situation.trace, pace.role)
                                          ? ", if the work can be divided among them"
                                          : ""));
    finding.fix = after(phrase("Make {} faster, or run {} of {}.", what, members,
                               role.place.function.empty() ? phrase("the {}", role.name)
                                                           : phrase("`{}`", role.name)),
                        advice_on(model, subject_of(model, pace.role), topic, members));
    return;
  }
  const model::Picked at_fault = model::pick(situation.trace, pace.share);
  finding.fix = advice_on(model, subject_of(model, others[0].role, &at_fault.stacks),
                          Topic::SlowProducer, what);
  if (!is_leader)
    finding.evidence.push_back(phrase("{} would gain nothing on these CPUs.",
                                      role.size() > 1 ? "More of them" : "A second one"));
  const RoleId pool = others[0].role;
  const int size = model.roles.list[pool].size();
  if (size == 1) return;
  const double more = situation.gain_of(model::resized(pool, 2 * size));
  finding.fix.advice +=
      more < model::kWorthwhileGain
          ? phrase(" More than {} will not help on these CPUs.", role_text(model, pool))
          : phrase(" Twice as many as {} would give {}.", role_text(model, pool),
                   factor_text(more));
}

// Where two roles each wait much for the other, neither need be faster.
void advise_overlap(const Model& model, RoleId role, const Other& other, Finding& finding) {
  const double alive_s = model.roles.list[role].alive_s;
  const auto back = std::ranges::find_if(model.waiting.edges, [&](const model::RoleEdge& edge) {
    return edge.role == role && edge.waits_for == other.role &&
           edge.seconds > kPartOfAnyProgram * alive_s;
  });
  if (back == model.waiting.edges.end() || other.waited < kPartOfAnyProgram ||
      (!back->for_room &&
       (model.roles.list[role].size() > 1 || model.roles.list[other.role].size() > 1)))
    return;
  const auto spot =
      waiting_spot(model, [&](const model::RoleEdge& edge) { return &edge == &*back; });
  finding.evidence.push_back(
      phrase("The two take turns: it waits {} of its own time for {}{}{}.",
             percent_text(back->seconds, alive_s), role_text(model, other.role),
             back->for_room ? " to make room" : "", spot ? ", in " + hot_spot_text(*spot) : ""));
  finding.fix = after(
      back->for_room ? "Make the queue between them longer, so that it lasts through the slow "
                       "spells. Otherwise:"
                     : "Unless each needs the other's last result, let them work at once: wait "
                       "only after doing your own part, or let one run further ahead. Otherwise:",
      finding.fix);
}

// Of its time, the share in waits that nothing has ended.
double timed_out_share(const Situation& situation, const model::Pace& pace) {
  const model::Share times_out = model::in_waits(
      situation.model, [](const model::Wait& wait) { return wait.kind == model::Wait::kTimeout; });
  const double timed_out_s = model::pick(situation.trace, pace.share * times_out).seconds;
  return timed_out_s > 0 ? timed_out_s / model::pick(situation.trace, pace.share).seconds : 0;
}

}  // namespace

std::optional<model::Change> add_team_fix(const Situation& situation, const model::Pace& pace,
                                          Finding& finding) {
  const Model& model = situation.model;
  const model::TeamRegions* regions = model.regions_of(model.roles.list[pace.role].members[0]);
  if (regions == nullptr || regions->threads == 1) return std::nullopt;
  const model::Share alone = model::of_role(model, pace.role) * model::outside_teams() *
                             model::in_stacks(situation.trace, [&](StackId stack) {
                               return model.paths.list[model.paths.of_stack[stack]].region != kNone;
                             });
  if (2 * model::pick(situation.trace, pace.share * alone).seconds <=
      model::pick(situation.trace, pace.share).seconds) {
    const model::Change shared =
        model::divided(pace.share * model::outside_teams(), regions->threads, false);
    finding.evidence.push_back(phrase("Sharing it among the team's {} threads would give {}.",
                                      regions->threads, factor_text(situation.gain_of(shared))));
    return std::nullopt;
  }
  finding.evidence.push_back(
      phrase("It is inside a parallel region, but only one thread runs it. The gain is for "
             "sharing such work among the team's {} threads.",
             regions->threads));
  finding.fix = advice_on(model, {}, Topic::OneOfTeam);
  return model::divided(alone, regions->threads, false);
}

void add_stage_fix(const Situation& situation, const model::Pace& pace,
                   const std::vector<Other>& others, Finding& finding) {
  const Model& model = situation.model;
  if (const double timed_out = timed_out_share(situation, pace); 2 * timed_out > 1) {
    finding.evidence.push_back(
        phrase("For {} of its time it waits for something, until a time-out ends the wait.",
               percent_text(timed_out, 1)));
    finding.fix = advice_on(model, subject_of(model, pace.role), Topic::TimeOuts);
    return;
  }
  const model::JobRole& waiting = model.roles.list[others[0].role];
  if (waiting.size() > 1 && !waiting.is_team &&
      others[0].work_s < model::kSlightShare * situation.wall_s) {
    finding.evidence.emplace_back(
        "They get next to no work at all: see that the tasks are given to them.");
  }
  advise(situation, pace, others, finding);
  advise_overlap(model, pace.role, others[0], finding);
}

}  // namespace perfwrap::rules
