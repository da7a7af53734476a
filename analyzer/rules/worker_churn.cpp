// worker-churn: workers are started again and again.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

Answer worker_churn(const Situation& situation) {
  using model::kInRestart;
  const Model& model = situation.model;
  if (is_negligible(model, kInRestart)) return Clear{};
  const model::Team& team = model.delays.worst_team(kInRestart);
  int64_t lives = 0;
  for (const model::TeamMember& member : team.members) lives += member.lives;
  const std::vector<int>& first = team.members[0].threads;
  const bool in_one_process = model.recording.threads[first.front()].process ==
                                  model.recording.threads[first.back()].process &&
                              model.recording.process_of(first.front()).lives == 1;
  const double restarts = static_cast<double>(lives) / count_of(team.members) - 1;
  double importing_s = 0;
  double seen_s = 0;
  double own_s = 0;
  Weights own_code;
  for (const auto& [stack, seconds] : team.stacks[kInRestart]) {
    const model::StackFacts& facts = model.stacks.facts[stack];
    seen_s += seconds;
    if (facts.importing) importing_s += seconds;
    if (!facts.importing && !facts.in_plumbing) own_s += own_code[stack] = seconds;
  }
  Finding finding{.summary = phrase("{} {} to being started again and again.",
                                    team_does(team, "lose"), share_of_run(model, kInRestart)),
                  .evidence = {phrase(
                      "Each was started {:.0f} times, {}, and each new start cost {}.",
                      restarts + 1, in_one_process ? "as a thread" : "in a new process",
                      duration_text(model.delays.total_s(kInRestart) / std::max(restarts, 1.0)))},
                  .fix = advice_on(model, subject_of(team), Topic::Restarts)};
  if (3 * importing_s > seen_s)
    finding.evidence.emplace_back("Each new worker imports its modules anew.");
  if (const auto spot = model::hottest_in_stacks(model, own_code); spot && 3 * own_s > seen_s) {
    finding.evidence.push_back(phrase("Each new worker first runs {}.", hot_spot_text(*spot)));
  }
  finding.focus.threads = threads_of(team);
  return Found{.finding = finding, .saving = saving_of(model, kInRestart, 0.8, 1.2)};
}

}  // namespace

extern const Rule kWorkerChurnRule{worker_churn, kQueueTimes, 0.15};

}  // namespace perfwrap::rules
