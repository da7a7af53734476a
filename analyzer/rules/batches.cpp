#include "analyzer/rules/batches.h"

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "base/clock.h"

namespace perfwrap::rules {
namespace {

// By the member that ended: how long its place then stood empty until the last of the others had.
Weights waits_for_batch(const Recording& recording, const model::JobRole& role) {
  std::set<int64_t> ends_ns;
  for (const ThreadId thread : role.members) ends_ns.insert(recording.threads[thread].end_ns());
  Weights waited_s;
  for (const std::vector<int>& slot : role.slots) {
    for (size_t i = 0; i + 1 < slot.size(); ++i) {
      const int64_t free_ns = recording.threads[slot[i]].end_ns();
      const int64_t taken_ns = std::max(recording.threads[slot[i + 1]].start_ns(), free_ns);
      const int64_t last_ns = *std::prev(ends_ns.upper_bound(taken_ns));
      // Otherwise it was the parent that had something else to do.
      if (taken_ns - last_ns < last_ns - free_ns) waited_s[slot[i]] = to_seconds(last_ns - free_ns);
    }
  }
  return waited_s;
}

}  // namespace

std::optional<Found> of_batches(const Situation& situation) {
  const Model& model = situation.model;
  for (RoleId id = 0; id < count_of(model.roles.list); ++id) {
    const model::JobRole& role = model.roles.list[id];
    const auto is_worker = [&](ThreadId thread) { return model.workers.is_active[thread]; };
    if (std::ranges::none_of(role.members, is_worker) || 2 * role.busy_s < role.alive_s) continue;
    const Weights waited_s = waits_for_batch(model.recording, role);
    double all_s = 0;
    for (const auto& [thread, seconds] : waited_s) all_s += seconds;
    if (waited_s.size() < 2 || all_s < kFaultOfProgram * role.size() * model.wall_s()) continue;
    const auto life_s = [&](ThreadId thread) { return model.ledger.threads[thread].alive_s(); };
    const auto [shortest, longest] = std::ranges::minmax(role.members, {}, life_s);
    const model::Share work = model::of_role(model, id);
    const Finding finding{
        .summary = phrase("{} started in batches, and wait {} for the slowest of each batch.",
                          role_does(model, id, "are"), share_of_time(model, id, waited_s)),
        .evidence = {phrase("There were {} of them, which took from {} to {}.", role.members.size(),
                            duration_text(life_s(shortest)), duration_text(life_s(longest)))},
        .fix = advice_on(model, subject_of(model, id), Topic::Refilling),
        .focus = {role.members},
        .where = where_of(model, id, model::spot_of(model, model::pick(situation.trace, work)))};
    // The places that stood empty take a share of the work. Only the last ones may still end apart.
    return Found{model::divided(work, 1 + all_s / role.alive_s, model.recording.is_main(longest)),
                 finding,
                 std::nullopt,
                 {0.8, 1.3}};
  }
  return std::nullopt;
}

}  // namespace perfwrap::rules
