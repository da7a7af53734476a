// polling: waiting by short sleeps or by spinning adds delay, or takes CPUs that others need.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/waits/spin_waits.h"
#include "base/clock.h"

namespace perfwrap::rules {
namespace {

Answer of_spinning(const Model& model, const model::RoleEdge& edge) {
  const auto spot = spin_spot(model, edge.role);
  const model::JobRole& role = model.roles.list[edge.role];
  double cpu_s = 0;
  for (const ThreadId thread : role.members)
    cpu_s += model.ledger.threads[thread].in[model::kSpinning];
  Finding finding{.summary = phrase(
                      "{} for {} by spinning{}, {}.", role_does(model, edge.role, "wait"),
                      edge.waits_for == edge.role ? "each other" : role_text(model, edge.waits_for),
                      spot ? " in " + hot_spot_text(*spot) : "",
                      model::keeps_gil_from_others(model, role.members[0])
                          ? "and holds Python's GIL, which its other threads need"
                          : "on CPUs that the work needs"),
                  .evidence = {phrase("That loop changes nothing, and took {} of CPU time.",
                                      duration_text(cpu_s))},
                  .basis = Basis::Modelled,
                  .fix = advice_on(model, subject_of(model, edge.role), Topic::NoSpinning),
                  .focus = {role.members},
                  .where = where_of(model, edge.role, spot)};
  // A scheduler takes a spinner for work, and may crowd the others to give it a CPU of its own.
  return Found{
      model::without_polling() + model::with_even_scheduling(), finding, std::nullopt, {0.6, 1.2}};
}

// If every worker could start at once. A script that sleeps between starts may have meant that.
double shortest_run_s(const Model& model) {
  double longest_s = 0;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (model.workers.is_active[thread])
      longest_s = std::max(longest_s, model.ledger.threads[thread].cpu_s());
  }
  return std::max({longest_s, model.workers_account().cpu_s() / std::max(model.cpus(), 1),
                   model::kSlightShare * model.wall_s()});
}

// Nothing unless a script's pauses hold the job up.
std::optional<Found> of_script(const Situation& situation) {
  const Model& model = situation.model;
  const std::vector<int>& pauses = model.roles.pauses;
  double count = 0;
  for (const ThreadId thread : pauses)
    count += static_cast<double>(model.recording.threads[thread].lives);
  // A job that failed may have had most of its work still to do.
  if (pauses.empty() || model.recording.has_failed()) return std::nullopt;
  const model::Change change = model::scaled(model::in_threads(pauses), 0);
  const double lost_s = situation.saved_s_by(change);
  if (lost_s < kFaultOfProgram * model.wall_s()) return std::nullopt;
  return Found{
      change,
      Finding{
          .summary = phrase("The script holds the job up for {} of the run by sleeping, when it "
                            "could go on.",
                            percent_text(lost_s, model.wall_s())),
          .evidence = {phrase("It ran `{}` {}.",
                              program_name(model.recording.process_of(pauses[0]).program()),
                              count > 1 ? count_text(count, "time") : "once")},
          .basis = Basis::UpperBound,
          .fix = advice_on(model, {}, Topic::Pauses),
          .focus = {pauses}},
      std::nullopt,
      Situation::doubt_between(situation.wall_s / (situation.wall_s - lost_s),
                               situation.wall_s / shortest_run_s(model))};
}

Answer polling(const Situation& situation) {
  const Model& model = situation.model;
  if (const auto found = of_script(situation)) return *found;
  const auto edge = std::ranges::find_if(model.waiting.edges, [](const model::RoleEdge& each) {
    return each.through == model::Through::Polling || each.through == model::Through::Spinning;
  });
  if (edge == model.waiting.edges.end()) return Clear{};
  if (edge->through == model::Through::Spinning) return of_spinning(model, *edge);
  // The longest polls are not always those that hold the job up.
  std::vector<model::PathLink> path;
  model::replay(situation.trace, &path);
  Weights delayed;
  for (const model::PathLink& link : path) {
    if (link.step->purpose == model::Purpose::PollDelay) delayed[link.lane->thread] += link.seconds;
  }
  const RoleId role = main_role(model, delayed) != kNone ? main_role(model, delayed) : edge->role;
  Weights stacks;
  for (const model::RoleEdge& each : model.waiting.edges) {
    if (each.role != role || each.through != model::Through::Polling) continue;
    for (const auto& [stack, seconds] : each.stacks) stacks[stack] += seconds;
  }
  double polls = 0;
  double late_s = 0;
  double cpu_s = 0;
  for (const ThreadId thread : model.roles.list[role].members) {
    for (const model::Wait& wait : model.graph.threads[thread].waits) {
      if (wait.through != model::Through::Polling || wait.kind != model::Wait::kWoken) continue;
      ++polls;
      late_s += to_seconds(wait.end_ns - wait.waker.time_ns);
      cpu_s += wait.spin * to_seconds(wait.length_ns());
    }
  }
  const auto spot = model::hottest_in_stacks(model, stacks);
  Finding finding{
      .summary =
          phrase("{} for work by sleeping and looking again{}, and so {} it {} late on average.",
                 role_does(model, role, "wait"), spot ? ", in " + hot_spot_text(*spot) : "",
                 model.roles.list[role].size() > 1 ? "see" : "sees",
                 duration_text(late_s / std::max(polls, 1.0))),
      .evidence = {phrase("That was timed {:.0f} times, in which the looking took {} of CPU time.",
                          polls, duration_text(cpu_s))},
      .basis = Basis::Modelled,
      .fix = advice_on(model, subject_of(model, role, &stacks), Topic::Blocking),
      .focus = {model.roles.list[role].members},
      .where = where_of(model, role, spot)};
  return Found{model::without_polling(), finding, std::nullopt, {0.7, 1.1}};
}

}  // namespace

extern const Rule kPollingRule{polling, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
