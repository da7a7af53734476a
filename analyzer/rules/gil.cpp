// gil: Python threads take turns.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

Answer gil(const Situation& situation) {
  const Model& model = situation.model;
  Weights waiting;
  for (ThreadId thread = 0; thread < count_of(model.ledger.threads); ++thread) {
    // What a library's server loses is a cost of communication.
    if (model.roles.is_member[thread] && !model.roles.is_server(thread))
      waiting[thread] = model.ledger.threads[thread].in[model::kOnGil];
  }
  if (waiting.empty() || largest(waiting).second < model::kSlightShare * model.wall_s())
    return Clear{};
  const auto computes = [&](ThreadId thread) {
    return model.roles.is_member[thread] &&
           model.ledger.threads[thread].cpu_s() > model::kSlightShare * model.wall_s();
  };
  // A worker that has its process to itself, but for a library's threads, cannot be moved apart.
  const auto sharers =
      std::ranges::count_if(model.recording.process_of(largest(waiting).first).threads, computes);
  if (sharers <= 1 && largest(waiting).second < kFaultOfProgram * model.wall_s()) return Clear{};
  const model::Share holding = [](const model::Lane& lane, const model::Step& step) {
    return lane.gil != kNone ? step.gil_share : 0.0;
  };
  const model::Picked held = model::pick(situation.trace, holding);
  // Pickling for a queue holds it too, and that is for `communication` to say.
  if (sharers <= 1 && model::is_mostly_handing_over(situation.trace, holding)) return Clear{};
  // A thread that only collects results may wait longest, and loses nothing by it.
  if (sharers > 1) {
    std::erase_if(waiting, [&](const auto& each) { return !computes(each.first); });
  }
  const RoleId role = main_role(model, waiting);
  const auto spot = model::spot_of(model, held);
  const bool inferred = model.ledger.gil_inferred;
  Finding finding{
      .summary =
          phrase("{} {} for Python's GIL{}: only one thread of a process runs Python at a time.",
                 role_does(model, role, "wait"), share_of_time(model, role, waiting),
                 spot ? ", which is held in " + hot_spot_text(*spot) : ""),
      .evidence = {inferred ? "They keep one CPU busy between them, and wake every few "
                              "milliseconds to ask for a lock, as threads "
                              "that want the GIL do. Their memory could not be read to confirm it."
                            : "They were seen waiting on the interpreter's own lock."},
      .basis = inferred ? Basis::Modelled : Basis::Measured,
      .fix = after("Run that work in processes instead of threads, which copies the arguments and "
                   "results, or move it into NumPy or other native code.",
                   advice_on(model, subject_of(model, role), Topic::Gil)),
      .focus = {heaviest(waiting)},
      .where = where_of(model, main_role(model, held.threads), spot)};
  const auto own =
      model::spot_of(model, model::pick(situation.trace, holding * model::of_role(model, role)));
  if (own && spot && own->place.function != spot->place.function)
    finding.evidence.push_back(
        phrase("{} it in turn, in {}.", role_does(model, role, "hold"), hot_spot_text(*own)));
  return Found{model::without_gil(), finding, std::nullopt, {0.7, 1.1}};
}

}  // namespace

extern const Rule kGilRule{gil, kQueueTimes | kReplay, kFaultOfProgram};

}  // namespace perfwrap::rules
