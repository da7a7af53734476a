// worker-churn: workers are started again and again.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

Answer worker_churn(const Situation& situation) {
  const Model& model = situation.model;
  const std::vector<int> restarted = model::restarted_threads(model);
  if (restarted.empty()) return Clear{};
  const model::Share share = model::restarting(situation.trace);
  const model::Picked own = model::pick(situation.trace, model::in_threads(restarted) * share);
  const RoleId role = main_role(model, own.threads);
  if (role == kNone) return Clear{};
  const model::JobRole& workers = model.roles.list[role];
  double lives = 0;
  for (const ThreadId thread : workers.members)
    lives += static_cast<double>(model.recording.threads[thread].lives) / workers.size();
  double importing_s = 0;
  model::Picked setting_up{.threads = own.threads};
  for (const auto& [stack, seconds] : own.stacks) {
    const model::StackFacts& facts = model.stacks.facts[stack];
    if (facts.importing) importing_s += seconds;
    if (!facts.importing && !facts.in_plumbing)
      setting_up.seconds += setting_up.stacks[stack] = seconds;
  }
  const auto spot =
      3 * setting_up.seconds > own.seconds ? model::spot_of(model, setting_up) : std::nullopt;
  // What starts them works for it too.
  const double lost_s = situation.saved_s_by(model::scaled(share, 0));
  Finding finding{
      .summary = phrase("{} {} of the run to being started again and again{}.",
                        role_does(model, role, "lose"), percent_text(lost_s, model.wall_s()),
                        spot ? ": each first runs " + hot_spot_text(*spot) : ""),
      .evidence = {phrase(
          "Each was started {:.0f} times, {}, and each new start cost {}.", lives,
          model.recording.is_main(workers.members[0]) ? "in a new process" : "as a thread",
          duration_text(lost_s / std::max(lives - 1, 1.0)))},
      .fix = advice_on(model, subject_of(model, role), Topic::Restarts),
      .focus = {workers.members},
      .where = where_of(model, role, spot)};
  if (3 * importing_s > own.seconds)
    finding.evidence.emplace_back("Each new worker imports its modules anew.");
  return Found{model::scaled(share, 0), finding, std::nullopt, {0.8, 1.3}};
}

}  // namespace

extern const Rule kWorkerChurnRule{worker_churn, kQueueTimes | kReplay, kFaultOfProgram};

}  // namespace perfwrap::rules
