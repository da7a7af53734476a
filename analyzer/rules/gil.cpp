// gil: Python threads take turns.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

Answer gil(const Situation& situation) {
  using model::kForGil;
  const Model& model = situation.model;
  if (is_negligible(model, kForGil)) return Clear{};
  const model::Team& team = model.delays.worst_team(kForGil);
  Weights holding;
  for (const auto& [thread, waited_s] : team.threads[kForGil]) {
    model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
      if (seen.has(spool::kHoldsGil) && seen.stack != kNone) holding[seen.stack] += round.weight_s;
    });
  }
  const bool inferred = model.ledger.gil_inferred;
  Finding finding{
      .summary =
          phrase("{} for Python's GIL {}: only one thread of a process runs Python at a time.",
                 team.members.size() > 1 ? team_does(team, "wait") : "Your threads wait",
                 share_of_run(model, kForGil)),
      .evidence = {inferred ? "They keep one CPU busy between them, and wake every few "
                              "milliseconds to ask for a lock, as threads "
                              "that want the GIL do. Their memory could not be read to confirm it."
                            : "They were seen waiting on the interpreter's own lock."},
      .basis = inferred ? Basis::Modelled : Basis::Measured,
      .fix = after("Run that work in processes instead of threads, which copies the arguments and "
                   "results, or move it into NumPy or other native code.",
                   advice_on(model, subject_of(team), Topic::Gil))};
  if (const auto spot = model::hottest_in_stacks(model, holding)) {
    finding.evidence.push_back(phrase("It was held {} of the time in {}.",
                                      percent_text(spot->share, 1), hot_spot_text(*spot)));
  }
  finding.focus.threads = threads_most_in(model, model::kOnGil);
  return Found{.finding = finding, .saving = saving_of(model, kForGil, 0.7, 1.1)};
}

}  // namespace

extern const Rule kGilRule{gil, kQueueTimes, 0.1};

}  // namespace perfwrap::rules
