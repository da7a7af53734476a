// lock-contention: threads or processes take turns at a lock, their own or a library's.

#include "analyzer/roles/groups.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/heaviest_call.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/waste.h"
#include "analyzer/stacks/profile.h"
#include "base/clock.h"
#include "catalog/activities.h"

namespace perfwrap::rules {
namespace {

// A lock that is always free takes time too, and that is no contention. A try that succeeds takes
// about as long as letting go does, so only what the tries take beyond that has failed.
double contended_share(const Model& model, const Waste& waste) {
  const auto share_of = [&](bool (*test)(const model::CallPath&, const Frame&)) {
    return waste.share_in(model, [&](PathId id) {
      const FrameId frame = model.paths.innermost_frame(id);
      return model.paths.list[id].activity == Activity::Locking && frame != kNone &&
             test(model.paths.list[id], model.recording.frames[frame]);
    });
  };
  const double fights = share_of([](const model::CallPath& path, const Frame& frame) {
    return path.marker != CallMarker::None || frame.follows_pause;
  });
  const double tries = share_of([](const model::CallPath& path, const Frame& frame) {
    return path.marker == CallMarker::None && catalog::tries_lock(frame.place.function);
  });
  const double releases = share_of([](const model::CallPath&, const Frame& frame) {
    return catalog::releases_lock(frame.place.function);
  });
  return fights + std::max(tries - releases, 0.0);
}

bool have_equal_work(const Model& model, const std::vector<int>& threads) {
  Weights work_s;
  double all_s = 0;
  for (const ThreadId thread : threads)
    all_s += work_s[thread] = model.ledger.threads[thread].cpu_s();
  return threads.size() > 1 &&
         largest(work_s).second * count_of(threads) < model::kWorthwhileGain * all_s;
}

bool are_in_one_pool(const Model& model, RoleId first, RoleId second) {
  if (second == kNone || second == first) return false;
  const WorkerId one = model.workers.worker_of[model.roles.list[first].members[0]];
  const WorkerId other = model.workers.worker_of[model.roles.list[second].members[0]];
  return one != kNone && other != kNone && one != other &&
         model.workers.list[one].team == model.workers.list[other].team;
}

// A lock serves its takers unevenly. If they end up with equal work, the lead that one has over
// another goes with the lock, unless they meet elsewhere.
model::Change without_lock_of(const Model& model, RoleId role) {
  const model::JobRole& own = model.roles.list[role];
  std::vector<int> team = own.members;
  for (ThreadId thread = 0; thread < count_of(model.roles.master_of); ++thread) {
    const ThreadId master = model.roles.master_of[thread];
    if (master != kNone && model.roles.of[master] == role && model.workers.is_active[thread])
      team.push_back(thread);
  }
  const model::TeamRegions* regions = model.regions_of(own.members[0]);
  const bool meets_elsewhere = regions != nullptr && &regions->worst(&model::Region::imbalance_s) !=
                                                         &regions->worst(&model::Region::locks_s);
  if (team.size() > own.members.size() && !meets_elsewhere && have_equal_work(model, team))
    return model::without_locks() + model::with_even_teams();
  // A worker that never gets the lock is seen in other functions than the rest of its pool.
  for (const model::RoleEdge& edge : model.waiting.edges) {
    if (edge.role != role || edge.through != model::Through::Lock ||
        2 * edge.seconds < own.alive_s || !are_in_one_pool(model, role, edge.waits_for))
      continue;
    const double holders = model.roles.list[edge.waits_for].size();
    return model::without_locks() + model::divided(model::of_role(model, edge.waits_for),
                                                   1 + own.size() / holders,
                                                   model.recording.is_main(own.members[0]));
  }
  double met_s = 0;
  for (const model::RoleEdge& edge : model.waiting.edges) {
    if (edge.role == role && edge.waits_for == role && edge.through != model::Through::Lock)
      met_s += edge.seconds;
  }
  return !own.is_team && met_s < model::kSlightShare * own.alive_s &&
                 have_equal_work(model, own.members)
             ? model::without_locks() + model::evened_out(own.members)
             : model::without_locks();
}

// A replay keeps each task with the worker that had it. Without the lock, they may be shared
// better.
model::Doubt doubt_of_sharing(const Situation& situation, const model::Change& change,
                              RoleId role) {
  const model::JobRole& own = situation.model.roles.list[role];
  if (own.size() < 2 || own.is_team) return {};
  return situation.doubt_between(change, change + model::evened_out(own.members));
}

// Its holders were timed.
Answer of_holds(const Situation& situation, const Weights& waiting, const model::Picked& held) {
  const Model& model = situation.model;
  const RoleId waiter = main_role(model, waiting);
  const RoleId holder = main_role(model, held.threads);
  const auto spot = model::spot_of(model, held);
  Finding finding{
      .summary = phrase("{} {} for a lock, which is held {}.", role_does(model, waiter, "wait"),
                        share_of_time(model, waiter, waiting),
                        spot ? "in " + hot_spot_text(*spot) : "by " + role_text(model, holder)),
      .evidence = {phrase("It was held for {} in all, most of that by {}.",
                          duration_text(held.seconds), role_text(model, holder))},
      .basis = Basis::UpperBound,
      .fix = advice_on(model, {model.recording.threads[largest(waiting).first].process},
                       Topic::OwnLocks),
      .focus = {heaviest(waiting)},
      .where = where_of(model, holder, spot)};
  const model::Change change = without_lock_of(model, waiter);
  return Found{change, finding, std::nullopt, doubt_of_sharing(situation, change, waiter)};
}

// The library's function that has most of that time, however many of the user's lead to it.
std::string entry_of(const Model& model, const model::Picked& picked) {
  Weights entries;
  double all_s = 0;
  for (const auto& [stack, seconds] : picked.stacks) {
    const PathId entry = model.paths.list[model.paths.of_stack[stack]].entry;
    if (entry != kNone) entries[model.stacks.function_of[model.paths.list[entry].frame]] += seconds;
    all_s += seconds;
  }
  return !entries.empty() && 2 * largest(entries).second > all_s
             ? model::entry_name(model.recording, largest(entries).first)
             : "";
}

Finding fight_for(const Model& model, Waste waste) {
  if (waste.spot && catalog::runtime_in(waste.spot->callee)) waste.spot->callee.clear();
  Finding finding{.summary = spends_text(model, waste) + " fighting over a lock.",
                  .evidence = {"Threads were found taking it, spinning for it or asleep on it."},
                  .basis = Basis::UpperBound,
                  .fix = advice_on(model, subject_of(model, waste.role), Topic::OwnLocks),
                  .focus = {heaviest(waste.picked.threads)},
                  .where = where_of(model, waste.role, waste.spot)};
  const std::string entry = entry_of(model, waste.picked);
  if (const char* twin = catalog::lockless_twin_of(entry))
    finding.fix = {phrase("`{}` takes one lock for all threads. Use {}.", entry, twin)};
  if (catalog::enters_ordered_section(entry))
    finding.fix = advice_on(model, {}, Topic::OrderedSection);
  return finding;
}

// It is known by the stacks of those that wait for it.
Answer of_stacks(const Situation& situation, Waste waste, const Weights& waiting) {
  const Model& model = situation.model;
  for (const auto& [thread, seconds] : waiting) waste.picked.threads[thread] += seconds;
  const model::Change change =
      without_lock_of(model, waste.role) + model::scaled(waste.share, kLeftOfWaste);
  // What the lock guards also moves from CPU to CPU.
  return Found{change,
               fight_for(model, waste),
               std::nullopt,
               {1, std::max(2.0, doubt_of_sharing(situation, change, waste.role).most)}};
}

// Waits that are known to be for a lock only by their stacks, as at the JVM's monitors.
std::optional<Waste> of_unseen_holders(const Situation& situation, const Weights& waiting) {
  const Model& model = situation.model;
  bool has_such = false;
  situation.trace.each_step(
      [&](auto&, auto&, const model::Step& step) { has_such |= step.is_for_lock; });
  if (!has_such || waiting.empty()) return std::nullopt;
  Waste waste{
      .share = model::in_stacks(situation.trace,
                                [&](StackId stack) {
                                  return model.paths.list[model.paths.of_stack[stack]].activity ==
                                         Activity::Locking;
                                }),
      .role = main_role(model, waiting)};
  for (const model::RoleEdge& edge : model.waiting.edges) {
    if (edge.role == waste.role && edge.through == model::Through::Lock && !waste.spot)
      waste.spot = model::hottest_in_stacks(model, edge.stacks);
  }
  return waste;
}

// No waits were timed, so the replay has the threads take turns as they do for the GIL.
std::optional<Found> of_untimed(const Situation& situation) {
  const Model& model = situation.model;
  if (!model.graph.bursts.empty()) return std::nullopt;
  Waste waste;
  for (ThreadId thread = 0; thread < count_of(model.samples); ++thread) {
    for (const model::Sample& sample : model.samples[thread]) {
      if (!model.roles.is_member[thread] || sample.kind != model::Sample::kWaiting ||
          model.paths.list[model.paths.of_stack[sample.stack]].activity != Activity::Locking)
        continue;
      waste.picked.seconds += sample.seconds;
      waste.picked.threads[thread] += sample.seconds;
      waste.picked.stacks[sample.stack] += sample.seconds;
    }
  }
  if (waste.picked.seconds < kFaultOfProgram * model.wall_s()) return std::nullopt;
  waste.role = main_role(model, waste.picked.threads);
  waste.spot = model::hottest_in_stacks(model, waste.picked.stacks);
  // At best they then all work from the first one's start to the last one's end.
  const model::JobRole& role = model.roles.list[waste.role];
  const double life_s = to_seconds(model::member_of(model.recording, role.members).life_ns());
  double cpu_s = 0;
  for (const ThreadId member : role.members) cpu_s += model.ledger.threads[member].cpu_s();
  const double width = std::max(role.size() * life_s / std::max(cpu_s, life_s), 1.0);
  return Found{model::divided(model::of_role(model, waste.role), width, true),
               fight_for(model, waste)};
}

std::optional<Found> of_window(const Situation& situation) {
  const Model& model = situation.model;
  const auto call = find_heaviest_call(model);
  if (!call || !call->site->site.function.starts_with("MPI_Win_lock") || !call->is_slow())
    return std::nullopt;
  const model::Share in_mpi = model::handing_over(situation.trace);
  const model::Picked picked = model::pick(situation.trace, in_mpi);
  const RoleId role = main_role(model, picked.threads);
  if (role == kNone || situation.is_slight(picked) || 2 * call->seconds < picked.seconds)
    return std::nullopt;
  const auto spot = call->caller(model, role);
  return Found{model::scaled(in_mpi, 0),
               Finding{.summary = phrase("{} {} for the lock of an MPI window{}.",
                                         role_does(model, role, "wait"),
                                         share_of_time(model, role, picked.threads),
                                         spot ? ", in " + hot_spot_text(*spot) : ""),
                       .evidence = {phrase("Each {} took {}.", call->site->site.function,
                                           duration_text(call->seconds / call->calls))},
                       .basis = Basis::UpperBound,
                       .fix = advice_on(model, {}, Topic::WindowLocks),
                       .focus = {model.roles.list[role].members},
                       .where = where_of(model, role, spot)}};
}

Answer lock_contention(const Situation& situation) {
  const Model& model = situation.model;
  if (const auto found = of_window(situation)) return *found;
  Weights waiting;
  for (const model::Blame& blame : model.waiting.blames) {
    if (blame.through == model::Through::Lock && model.roles.of[blame.thread] != kNone)
      waiting[blame.thread] += blame.seconds;
  }
  const model::Share locked = [](const model::Lane&, const model::Step& step) {
    return step.is_locked && step.takes_time() ? 1.0 : 0;
  };
  const model::Picked held = model::pick(situation.trace, locked);
  const bool has_threads = std::ranges::any_of(
      model.roles.list, [&](auto& role) { return !model.recording.is_main(role.members[0]); });
  if (!has_threads && waiting.empty()) return Clear{};
  const std::optional<Waste> waste =
      find_waste(situation, with_whole_calls(model, doing(model, {Activity::Locking})));
  if (waste && waste->picked.seconds > held.seconds) {
    const double on_cpu_s = model::pick(situation.trace, waste->share * model::on_cpu()).seconds;
    const double fought = contended_share(model, *waste);
    if (!waiting.empty() || fought + 1 - on_cpu_s / waste->picked.seconds > kPartOfAnyProgram)
      return of_stacks(situation, *waste, waiting);
  }
  // A queue's lock is held while a message passes, which is a cost of communication.
  if (!waiting.empty() && !situation.is_slight(held) &&
      !model::is_mostly_handing_over(situation.trace, locked))
    return of_holds(situation, waiting, held);
  if (const auto unheld = of_unseen_holders(situation, waiting))
    return of_stacks(situation, *unheld, waiting);
  if (const auto untimed = of_untimed(situation)) return *untimed;
  return has_threads ? clear_if_sampled(model) : Clear{};
}

}  // namespace

extern const Rule kLockContentionRule{lock_contention, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
