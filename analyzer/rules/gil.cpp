// gil: Python threads take turns.
#include <fmt/core.h>

#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"

namespace perfwrap::rules {
namespace {

Fix gil_fix(const Model& model, int thread) {
  const std::string advice =
      "Run that work in processes instead of threads, which copies the arguments and results, or "
      "move it into NumPy or other native code. ";
  if (model::works_in(model, thread, "/dask/"))
    return paste_fix(advice + "With Dask:", R"(compute(scheduler="processes"))");
  if (model::works_in(model, thread, "/joblib/"))
    return paste_fix(advice + "With joblib:", R"(backend="loky")");
  return paste_fix(advice + "For a thread pool:", "concurrent.futures.ProcessPoolExecutor()");
}

}  // namespace

Answer gil(const Situation& situation) {
  using model::kForGil;
  const Model& model = situation.model;
  if (is_negligible(model, kForGil)) return Clear{};
  const model::Team& team = model.delays.worst_team(kForGil);
  model::Weights holding;
  for (const auto& [thread, waited_s] : team.threads[kForGil]) {
    model.recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
      if (seen.has(spool::kHoldsGil) && seen.stack != kNone) holding[seen.stack] += round.weight_s;
    });
  }
  const bool inferred = model.ledger.gil_inferred;
  Finding finding{
      .summary =
          fmt::format("{} for Python's GIL {}: only one thread of a process runs Python at a time.",
                      team.members.size() > 1 ? team_does(team, "wait") : "Your threads wait",
                      share_of_run(model, kForGil)),
      .evidence = {inferred ? "They keep one CPU busy between them, and wake every few "
                              "milliseconds to ask for a lock, as threads "
                              "that want the GIL do. Their memory could not be read to confirm it."
                            : "They were seen waiting on the interpreter's own lock."},
      .basis = inferred ? kModelled : kMeasured,
      .fix = gil_fix(model, team.members[0].threads[0])};
  if (const auto spot = model::hottest_in_stacks(model, holding)) {
    finding.evidence.push_back(fmt::format("It was held {} of the time in {}.",
                                           percent_text(spot->share, 1), hot_spot_text(*spot)));
  }
  finding.focus.threads = threads_most_in(model, model::kOnGil);
  return Found{.finding = finding, .saving = saving_of(model, kForGil, 0.7, 1.1)};
}

}  // namespace perfwrap::rules
