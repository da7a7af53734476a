#include "analyzer/rules/judge.h"

#include <algorithm>
#include <cmath>

#include "analyzer/mpi/worlds.h"
#include "analyzer/predict/noise.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/list.h"
#include "analyzer/rules/rule.h"
#include "base/figures.h"

namespace perfwrap::rules {
namespace {

// The kernel counts idle time in steps of 10 ms, so a shorter run cannot be judged to within 5%.
constexpr double kShortestRunS = 0.2;
// What the assumptions leave out is worth about this share of any gain.
constexpr double kGainError = 0.1;

std::optional<std::string> why_not_judged(const Model& model, const Rule& rule) {
  if (model.workers.list.empty()) return "no worker was recorded";
  if (model::has_unrecorded_step(model.recording)) return "the tasks of srun were not recorded";
  if (model.wall_s() < kShortestRunS &&
      !(model.recording.has_failed() && (rule.needs & kEvenQuickFailure) != 0))
    return "the run was too short to measure";
  if (model.recording.is_attached()) {
    if ((rule.needs & kWholeLife) != 0) return "the job had started before it was attached to";
    if ((rule.needs & kMpiCalls) != 0 && model::has_unseen_mpi(model.recording))
      return "from outside, a rank that waits in MPI looks busy";
  }
  for (const NodeId node : model.worker_nodes) {
    const spool::Node& description = model.recording.nodes[node].description;
    if ((rule.needs & kQueueTimes) != 0 && description.has_queue_times == 0)
      return "the kernel of " + description.host + " does not count the time that threads queue";
  }
  return std::nullopt;
}

Speedup speedup_between(const model::Prediction& before, const model::Prediction& after,
                        const Found& found, bool is_bound) {
  const double expected = before.expected_s / after.expected_s;
  const double cautious = before.cautious_s / after.cautious_s;
  const double hopeful = before.hopeful_s / after.hopeful_s;
  const double low = std::max(std::min({cautious, expected, hopeful}), 1.0);
  const double high = std::max({cautious, expected, hopeful});
  // The model's error and the next run's noise are independent, so they add as squares.
  const double noise = std::log1p(model::noise_s(after.expected_s) / 2 / after.expected_s);
  const auto factor_to = [&](double gain) {
    return std::exp(std::hypot(std::log(gain / expected), noise));
  };
  const double least = std::max(expected / factor_to(1 + (low - 1) * (1 - kGainError)), 1.0);
  // A bound from counting cores is exact, and one from a measured delay is not.
  if (is_bound) return {least, expected, found.saving ? expected * factor_to(expected) : expected};
  return {least, expected, expected * factor_to(1 + (high - 1) * (1 + kGainError))};
}

// What is left after a change is measured as well as what goes, so the doubt is a share of the
// smaller of the two.
void limit_doubt(model::Saving& saving, double wall_s) {
  double saved_s = 0;
  for (const model::Cost& cost : saving.windows) saved_s += cost.wall_s;
  const double share = saved_s > 0 ? std::clamp((wall_s - saved_s) / saved_s, 0.0, 1.0) : 1;
  saving.cautious = 1 + (saving.cautious - 1) * share;
  saving.hopeful = 1 + (saving.hopeful - 1) * share;
}

class Judge {
 public:
  explicit Judge(const Model& model) : model_(model) {}

  Verdict run() {
    for (const ListedRule& listed : all_rules()) {
      const std::string name(listed.name);
      Answer answer = ask(*listed.rule);
      if (const auto* cannot = std::get_if<CannotJudge>(&answer)) {
        verdict_.not_judged.push_back({name, cannot->reason});
        continue;
      }
      ++verdict_.judged;
      auto* found = std::get_if<Found>(&answer);
      if (found == nullptr || (found->finding && weigh(name, *listed.rule, *found)) || !found->note)
        continue;
      found->note->rule = name;
      verdict_.notes.push_back(std::move(*found->note));
    }
    // No gain above counts on these, but a comparison wants them.
    for (auto& [rule, saving] : small_savings_) {
      const model::Changes changes = losses_.with(std::move(saving));
      charge(rule, changes, predict_after(changes));
    }
    std::ranges::stable_sort(verdict_.findings, std::greater(),
                             [](const Finding& each) { return each.lost_s.value_or(INFINITY); });
    return std::move(verdict_);
  }

 private:
  [[nodiscard]] Answer ask(const Rule& rule) const {
    const auto obstacle = never_ran_ ? "the launch failed" : why_not_judged(model_, rule);
    if (!obstacle) return rule.judge(situation_);
    // That it found nothing in such a run would mean little, and no gain can be measured there.
    Answer answer = (rule.needs & kAnyRun) != 0 && !never_ran_ ? rule.judge(situation_) : Clear{};
    if (auto* found = std::get_if<Found>(&answer); found != nullptr && found->saving)
      found->finding.reset();
    return std::holds_alternative<Clear>(answer) ? CannotJudge{*obstacle} : answer;
  }

  [[nodiscard]] model::Prediction predict_after(const model::Changes& changes) const {
    model::Prediction after = predict(model_, changes);
    after.expected_s = std::min(after.expected_s, before_.expected_s);
    return after;
  }

  void charge(const std::string& rule, const model::Changes& changes,
              const model::Prediction& after) {
    verdict_.lost_s[rule] = before_.expected_s - after.expected_s;
    losses_ = changes;
    before_ = after;
  }

  // Returns whether it is a finding.
  bool weigh(const std::string& name, const Rule& rule, Found& found) {
    Finding& finding = *found.finding;
    finding.rule = name;
    if (!found.change && !found.saving) {
      if ((rule.needs & kEndsTheJob) != 0 && model_.recording.has_failed()) never_ran_ = true;
      verdict_.findings.push_back(std::move(finding));
      return true;
    }
    if (found.saving && finding.basis != Basis::UpperBound)
      limit_doubt(*found.saving, model_.wall_s());
    const model::Changes changes =
        found.change ? losses_.with(*found.change) : losses_.with(*found.saving);
    const model::Prediction after = predict_after(changes);
    const double left_s = before_.expected_s;
    finding.lost_s = left_s - after.expected_s;
    finding.speedup = speedup_between(before_, after, found, finding.basis == Basis::UpperBound);
    finding.focus.span = span_of_gain(model_, before_, after);
    situation_.transfer_left *= found.transfer_left;
    if (found.saving) {
      double& spared_s = verdict_.spared_cpu_s[name];
      for (const model::Cost& cost : found.saving->windows) spared_s += cost.cpu_s;
    }
    const bool matters = !found.too_short && *finding.lost_s >= rule.least_share * model_.wall_s();
    if (found.saving && !matters) {
      small_savings_.emplace_back(name, std::move(*found.saving));
    } else if (found.change != model::Change::MoreWorkers) {  // idle cores are no loss
      charge(name, changes, after);
    }
    if (!matters) return false;
    if (!fixed_first_.empty()) {
      finding.evidence.push_back(phrase("The gain comes on top of fixing {}, which leaves {}.",
                                        join(fixed_first_, " and "), duration_text(left_s)));
    }
    fixed_first_.emplace_back(name);
    situation_.apply(finding.fix);
    if (found.change) situation_.changes = situation_.changes.with(*found.change);
    verdict_.findings.push_back(std::move(finding));
    return true;
  }

  const Model& model_;
  Verdict verdict_;
  bool never_ran_ = false;
  Situation situation_{model_, verdict_, model_.recording.launch.command};
  model::Changes losses_;
  model::Prediction before_{model_.wall_s(), model_.wall_s(), model_.wall_s()};
  std::vector<std::pair<std::string, model::Saving>> small_savings_;
  Strings fixed_first_;
};

}  // namespace

Verdict judge(const Model& model) {
  return Judge(model).run();
}

}  // namespace perfwrap::rules
