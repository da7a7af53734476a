// taking-turns: work that could overlap runs in sequence.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/mpi_patterns.h"
#include "analyzer/rules/peers.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::rules {
namespace {

// One that is started anew for each pass, and that a pool waits for, is a stage.
bool feeds_pool(const Model& model, RoleId role) {
  for (RoleId other = 0; other < count_of(model.roles.list); ++other) {
    const model::JobRole& pool = model.roles.list[other];
    if (pool.size() > 1 && 2 * model.waiting.caused_s(model.roles, other, role) > pool.alive_s)
      return true;
  }
  return false;
}

// Those of the blocking calls after which the loop had nothing to do, so that they held up no task.
model::Share before_idling(const model::Share& blocks) {
  return blocks * [blocks](const model::Lane& lane, const model::Step& step) {
    const auto later = std::span(lane.steps).subspan(&step - lane.steps.data() + 1);
    const auto next = std::ranges::find_if(later, [](const model::Step& each) {
      return each.kind != model::Step::kRun && to_seconds(each.length_ns()) > model::kShortestTaskS;
    });
    return next != later.end() ? 1 - blocks(lane, *next) : 1;
  };
}

// A task that sleeps or waits for a file without handing back to its event loop.
Answer of_event_loop(const Situation& situation) {
  const Model& model = situation.model;
  const model::Share rests =
      model::at_work() * model::off_device() * [](const model::Lane&, const model::Step& step) {
        return step.kind == model::Step::kRest ? 1.0 : 0;
      };
  const auto is_in_task = [&](StackId stack) {
    return !model.stacks.facts[stack].importing &&
           model::has_frame(model, stack, [](const Frame& frame) {
             return frame.place.file.ends_with(catalog::kEventLoopFile);
           });
  };
  const model::Share blocks = rests * model::in_stacks(situation.trace, is_in_task);
  const model::Picked picked = model::pick_in_stacks(situation.trace, rests, is_in_task);
  const RoleId role = main_role(model, picked.threads);
  const auto spot =
      role != kNone && !situation.is_slight(picked) ? model::spot_of(model, picked) : std::nullopt;
  if (!spot || 2 * model::pick(situation.trace, before_idling(blocks)).seconds > picked.seconds)
    return Clear{};
  return Found{
      model::scaled(blocks, 0),
      Finding{.summary = phrase(
                  "{} blocks asyncio's event loop for {}, and no other task can go on meanwhile.",
                  fault_text(model, role, spot), share_of_time(model, role, picked.threads)),
              .evidence = {"The gain needs enough other tasks that do not depend on that call."},
              .basis = Basis::UpperBound,
              .fix = advice_on(model, subject_of(model, role), Topic::BlockingTask),
              .focus = {model.roles.list[role].members},
              .where = where_of(model, role, spot)},
      std::nullopt,
      {0, 1}};
}

Answer taking_turns(const Situation& situation) {
  const Model& model = situation.model;
  const std::optional<PeerWaits> waits = find_peer_waits(situation);
  if (!waits || !waits->take_turns) return of_event_loop(situation);
  const model::JobRole& role = model.roles.list[waits->role];
  if (role.size() == 1 && feeds_pool(model, waits->role)) return Clear{};
  const model::Share work = model::of_role(model, waits->role);
  const auto spot = model::spot_of(model, model::pick(situation.trace, work));
  const int lives = count_of(role.members);
  const Text doing = spot ? " in " + hot_spot_text(*spot) : "";
  const auto awaited = std::ranges::find_if(model.waiting.edges, [&](const model::RoleEdge& edge) {
    return edge.waits_for == waits->role && edge.role != waits->role;
  });
  const Weights* callers = awaited != model.waiting.edges.end() ? &awaited->stacks : nullptr;
  Finding finding{
      .summary =
          role.size() > 1
              ? phrase("{} turns{}: each waits until another is done.",
                       role_does(model, waits->role, "take"), doing)
              : phrase("{} {} run one after another{}.", lives,
                       model.recording.is_main(role.members[0]) ? "processes" : "threads", doing),
      .evidence = {"Hardly ever do two of them work at once."},
      .basis = Basis::UpperBound,
      .fix = advice_on(model, subject_of(model, waits->role, callers), Topic::TakingTurns),
      .focus = {role.members},
      .where = where_of(model, waits->role, spot)};
  if (const auto caller = spot_that_awaits(model, waits->role)) {
    finding.evidence.push_back(phrase("They are waited for in {}.", hot_spot_text(*caller)));
    if (!spot) finding.where = where_of(model, waits->role, caller);
  }
  add_wait_pattern(model, waits->role, finding);
  if (role.size() == 1) return Found{model::divided(work, lives, true), finding};
  const model::Change evenly = model::evened_out(role.members);
  if (situation.paces.empty() || situation.paces[0].role != waits->role)
    return Found{evenly, finding};
  std::set<int> processes;
  for (const ThreadId thread : role.members)
    processes.insert(model.recording.threads[thread].process);
  // Evening out leaves each hand-over behind the others' work. Dividing does not, but keeps each
  // member's work on that one's CPUs. And only brief wake-ups overlapped here, which a scheduler
  // spreads far worse than work that lasts.
  const model::Change at_once =
      model::with_even_scheduling() +
      model::divided(work, role.size(), count_of(processes) >= role.size());
  return Found{situation.gain_of(at_once) > situation.gain_of(evenly) ? at_once : evenly, finding};
}

}  // namespace

extern const Rule kTakingTurnsRule{taking_turns, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
