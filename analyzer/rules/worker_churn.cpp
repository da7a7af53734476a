// worker-churn: workers are started again and again.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "base/error.h"

namespace perfwrap::rules {
namespace {

// Workers that were killed and replaced, if they did much of the work.
std::optional<Finding> note_on_killed(const Model& model, RoleId role) {
  double killed = 0;
  double killed_s = 0;
  double all_s = 0;
  for (const std::vector<int>& slot : model.roles.list[role].slots) {
    for (const ThreadId thread : slot) {
      const double cpu_s = model.ledger.threads[thread].cpu_s();
      all_s += cpu_s;
      if (thread == slot.back() || !model.recording.is_main(thread) ||
          model.recording.process_of(thread).exit_status.value_or(0) <= kSignalBase)
        continue;
      ++killed;
      killed_s += cpu_s;
    }
  }
  if (killed < 2 || killed_s <= kPartOfAnyProgram * all_s) return std::nullopt;
  return Finding{
      .summary = phrase(
          "{:.0f} processes were ended by a signal and replaced. They had used {} of the workers' "
          "CPU time.",
          killed, percent_text(killed_s, all_s)),
      .evidence = {"perfwrap cannot tell whether their work was lost."},
      .fix = {"If a time limit ended them and their work was done again, raise that limit."}};
}

// Only Python's stacks, or a first task, show where a start ends.
std::optional<Finding> note_on_short_lives(const Model& model, RoleId role, double lives) {
  const model::JobRole& own = model.roles.list[role];
  const double life_s = own.alive_s / (lives * own.size());
  if (!model.recording.is_main(own.members[0]) || !own.place.function.empty() ||
      !model.workers.is_active[own.members[0]] || life_s > model::kShortestRunS ||
      lives < model::kHelperDivisor || 2 * own.alive_s < model.wall_s())
    return std::nullopt;
  return Finding{
      .summary = phrase("The work is done by {:.0f} processes that live for {} each.",
                        lives * own.size(), duration_text(life_s)),
      .evidence = {"Much of that may be the program's own start, which perfwrap cannot tell from "
                   "its work."},
      .fix = {
          "Time the program with nothing to do. If that takes nearly as long, give each process "
          "many tasks."}};
}

Answer worker_churn(const Situation& situation) {
  const Model& model = situation.model;
  const std::vector<int> restarted = model::restarted_threads(model);
  if (restarted.empty()) return Clear{};
  const model::Share share = model::restarting(situation.trace);
  const model::Picked own = model::pick(situation.trace, model::in_threads(restarted) * share);
  Weights cpu_s;
  for (const ThreadId thread : restarted) cpu_s[thread] = model.ledger.threads[thread].cpu_s();
  const RoleId role = main_role(model, own.threads.empty() ? cpu_s : own.threads);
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
  if (const auto caller = spot_that_awaits(model, role); caller && !spot) {
    finding.evidence.push_back(phrase("{} waits for them.", with_capital(hot_spot_text(*caller))));
    finding.where = where_of(model, role, caller);
  }
  if (3 * importing_s > own.seconds)
    finding.evidence.emplace_back("Each new worker imports its modules anew.");
  std::optional<Finding> note = note_on_killed(model, role);
  if (!note) note = note_on_short_lives(model, role, lives);
  return Found{model::scaled(share, 0), finding, note, {0.8, 1.3}};
}

}  // namespace

extern const Rule kWorkerChurnRule{worker_churn, kQueueTimes | kReplay, kFaultOfProgram};

}  // namespace perfwrap::rules
