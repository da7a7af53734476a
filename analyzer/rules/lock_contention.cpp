// lock-contention: threads or processes take turns at a lock.

#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

Answer lock_contention(const Situation& situation) {
  const Model& model = situation.model;
  Weights waiting;
  for (const model::Blame& blame : model.waiting.blames) {
    if (blame.through == model::Through::Lock) waiting[blame.thread] += blame.seconds;
  }
  const model::Picked held =
      model::pick(situation.trace, [](const model::Lane&, const model::Step& step) {
        return step.is_locked && step.takes_time() ? 1.0 : 0;
      });
  if (waiting.empty() || situation.is_slight(held)) return Clear{};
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
      .fix =
          {"Hold the lock for less of the work: copy what is needed under it, and compute on the "
           "copy. Or give each worker its own data, and merge that now and then."},
      .focus = {heaviest(waiting)},
      .where = where_of(model, holder, spot)};
  return Found{model::without_locks(), finding};
}

}  // namespace

extern const Rule kLockContentionRule{lock_contention, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
