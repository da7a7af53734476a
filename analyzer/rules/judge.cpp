#include "analyzer/rules/judge.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analyzer/mpi/worlds.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/list.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "base/figures.h"

namespace perfwrap::rules {
namespace {

std::optional<std::string> why_not_judged(const model::Baseline& baseline, const Rule& rule) {
  const Model& model = *baseline.trace.model;
  if (model.workers.list.empty()) return "no worker was recorded";
  if (model::has_unrecorded_step(model.recording)) return "the tasks of srun were not recorded";
  if (model.wall_s() < model::kShortestRunS &&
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
  if ((rule.needs & kReplay) != 0 && !baseline.is_faithful())
    return "replayed unchanged, the run is off by " + percent_text(std::abs(baseline.miss()), 1);
  return std::nullopt;
}

// What may be removed only in part is an upper bound, whose lower end is for removing half of it.
void set_speedup(const model::Baseline& baseline, const Found& found, double before_s,
                 double after_s, Finding& finding) {
  Speedup speedup = baseline.speedup(before_s, after_s, found.doubt);
  if (speedup.high > 2 * speedup.low) finding.basis = Basis::UpperBound;
  if (finding.basis == Basis::UpperBound) {
    const Speedup half = baseline.speedup(before_s, (before_s + after_s) / 2);
    speedup.low = std::min(speedup.low, found.doubt.least < 0.5 ? 1 : half.low);
  }
  speedup.low = std::max(speedup.low, 1.0);
  finding.speedup = speedup;
}

struct Priced {
  model::Change change;
  std::optional<double> likely_gain;
  bool is_in_program = false;
};

class Judge {
 public:
  Judge(const model::Baseline& baseline, const model::Paces& paces)
      : baseline_(baseline),
        paces_(paces),
        model_(*baseline.trace.model),
        before_(baseline.outcome) {
    situation_.trace = baseline.trace;
    situation_.wall_s = before_.wall_s;
    situation_.paces = paces;
  }

  Verdict run() {
    for (const ListedRule& listed : all_rules()) {
      const std::string name(listed.name);
      if ((listed.rule->needs & kReplay) != 0 && std::exchange(has_moved_, false))
        situation_.paces = model::find_paces(situation_.trace);
      Answer answer = ask_safely(*listed.rule);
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
    for (const auto& [rule, change] : small_losses_) {
      model::Trace changed = situation_.trace;
      change(changed);
      const model::Outcome after = replay_after(changed);
      charge(rule, true, std::move(changed), after);
    }
    put_in_order();
    verdict_.pace_comes_first = pace_gains_more();
    return std::move(verdict_);
  }

 private:
  // Useful work is no finding. But a faster function may gain more than a change to the program
  // that asks for another function to be faster, or that is not sure to be worthwhile.
  [[nodiscard]] bool pace_gains_more() const {
    if (verdict_.findings.empty() || paces_.empty() || !paces_[0].spot || paces_[0].awaits_device)
      return false;
    const Finding& first = verdict_.findings[0];
    const auto own = priced_.find(first.rule);
    if (own == priced_.end() || !own->second.is_in_program || first.fix.needs != Needs::Code ||
        (!own->second.likely_gain && first.speedup->low >= model::kWorthwhileGain))
      return false;
    return paces_[0].twice_gain >
               model::kWorthwhileGain * own->second.likely_gain.value_or(first.speedup->expected) &&
           first.where.function != where_of(model_, paces_[0].role, paces_[0].spot).function;
  }

  // A launch line has the fixes before it in it.
  [[nodiscard]] double saved_alone_s(const Finding& finding) const {
    const double whole_s = baseline_.outcome.wall_s;
    const auto own = priced_.find(finding.rule);
    if (own == priced_.end()) return INFINITY;
    const Priced& priced = own->second;
    if (priced.likely_gain) return whole_s * (1 - 1 / *priced.likely_gain);
    return priced.is_in_program && finding.rule != fixed_first_[0]
               ? whole_s - model::replay_with(baseline_.trace, priced.change).wall_s
               : *finding.lost_s;
  }

  // The first is the one to start with, so a gain that needs another fix does not count.
  void put_in_order() {
    if (verdict_.findings.size() < 2) return;
    std::map<std::string, double> alone_s;
    for (const Finding& finding : verdict_.findings) alone_s[finding.rule] = saved_alone_s(finding);
    std::ranges::stable_sort(verdict_.findings, std::greater(),
                             [&](const Finding& each) { return alone_s[each.rule]; });
    // A short trial is to say what a long run will do, in which the start weighs nothing.
    if (model_.steps)
      std::stable_partition(verdict_.findings.begin(), verdict_.findings.end(),
                            [](const Finding& each) { return each.rule != "startup"; });
  }

  [[nodiscard]] Answer ask(const Rule& rule) const {
    const auto obstacle = never_ran_ ? "the launch failed" : why_not_judged(baseline_, rule);
    if (!obstacle) return rule.judge(situation_);
    // That it found nothing in such a run would mean little, and no gain can be measured there.
    Answer answer = (rule.needs & kAnyRun) != 0 && !never_ran_ ? rule.judge(situation_) : Clear{};
    if (auto* found = std::get_if<Found>(&answer);
        found != nullptr && found->change && rule.loss == Rule::kInProgram)
      found->finding.reset();
    return std::holds_alternative<Clear>(answer) ? CannotJudge{*obstacle} : answer;
  }

  // A run of a shape that one rule has not foreseen still gets the answers of the others.
  [[nodiscard]] Answer ask_safely(const Rule& rule) const {
    try {
      return ask(rule);
    } catch (const std::out_of_range&) {
      return CannotJudge{kFaultInRule};
    }
  }

  [[nodiscard]] model::Outcome replay_after(const model::Trace& changed) const {
    model::Outcome after = model::replay(changed);
    after.wall_s =
        std::min(std::max(after.wall_s, after.cpu_s / std::max(model_.cpus(), 1)), before_.wall_s);
    return after;
  }

  void charge(const std::string& rule, bool is_in_program, model::Trace changed,
              const model::Outcome& after) {
    verdict_.lost_s[rule] = before_.wall_s - after.wall_s;
    if (is_in_program) verdict_.spared_cpu_s[rule] = std::max(before_.cpu_s - after.cpu_s, 0.0);
    situation_.trace = std::move(changed);
    situation_.wall_s = after.wall_s;
    before_ = after;
  }

  // Returns whether it costs the steps alone enough for a finding.
  bool weigh_steps(const Rule& rule, const model::Outcome& after, Finding& finding) const {
    // In less, a few slow steps would be taken for a share of every step.
    constexpr double kShortestSteadyS = 1;
    const double whole_s = baseline_.steady_s(baseline_.outcome);
    if (!model_.steps || whole_s < kShortestSteadyS) return false;
    const double before_s = baseline_.steady_s(before_);
    const double after_s =
        std::clamp(baseline_.steady_s(after), before_s - *finding.lost_s, before_s);
    if (!(after_s > 0)) return false;
    const double gain = *(finding.steady_speedup = before_s / after_s);
    if (gain > model::kWorthwhileGain * finding.speedup->expected) {
      finding.evidence.push_back(phrase("The steps alone would gain {}{}, as a long run would.",
                                        finding.basis == Basis::UpperBound ? "up to " : "",
                                        factor_text(gain)));
    } else if (gain < 1 + model::kSlightShare && 4 * (before_s - after_s) < *finding.lost_s) {
      finding.evidence.emplace_back("That is outside the steps, so more steps lose no more.");
    }
    return before_s - after_s >= rule.least_share * whole_s;
  }

  // Returns whether it is a finding.
  bool weigh(const std::string& name, const Rule& rule, Found& found) {
    Finding& finding = *found.finding;
    finding.rule = name;
    if (!found.change) {
      if ((rule.needs & kEndsTheJob) != 0 && model_.recording.has_failed()) never_ran_ = true;
      verdict_.findings.push_back(std::move(finding));
      return true;
    }
    model::Trace changed = situation_.trace;
    found.change(changed);
    const model::Outcome after = replay_after(changed);
    const double left_s = before_.wall_s;
    finding.lost_s = left_s - after.wall_s;
    set_speedup(baseline_, found, left_s, after.wall_s, finding);
    // A bound from counting cores is exact, and one from a measured delay is not.
    if (rule.loss == Rule::kNoLoss) finding.speedup->high = finding.speedup->expected;
    finding.focus.span = span_of_gain(model_, before_, after);
    const bool matters_in_steps = weigh_steps(rule, after, finding);
    const bool matters =
        !found.too_small &&
        (matters_in_steps || *finding.lost_s >= rule.least_share * model_.wall_s());
    if (rule.loss == Rule::kInProgram && !matters) {
      if (*finding.lost_s > 0) small_losses_.emplace_back(name, found.change);
    } else if (rule.loss != Rule::kNoLoss) {
      charge(name, rule.loss == Rule::kInProgram, std::move(changed), after);
      has_moved_ = has_moved_ || (matters && rule.loss == Rule::kInPlacement);
    }
    if (!matters) return false;
    priced_[name] = {found.change, found.likely_gain, rule.loss == Rule::kInProgram};
    if (!fixed_first_.empty()) {
      finding.evidence.push_back(phrase("The gain comes on top of fixing {}, which leaves {}.",
                                        join(fixed_first_, " and "), duration_text(left_s)));
    }
    fixed_first_.emplace_back(name);
    situation_.apply(finding.fix);
    verdict_.findings.push_back(std::move(finding));
    return true;
  }

  const model::Baseline& baseline_;
  const model::Paces& paces_;  // of the run as it was
  const Model& model_;
  Verdict verdict_;
  bool never_ran_ = false, has_moved_ = false;
  Situation situation_{model_, verdict_, model_.recording.launch.command};
  model::Outcome before_;
  std::vector<std::pair<std::string, model::Change>> small_losses_;
  Strings fixed_first_;
  std::map<std::string, Priced> priced_;  // by the rule of a finding
};

}  // namespace

Verdict judge(const model::Baseline& baseline, const model::Paces& paces) {
  return Judge(baseline, paces).run();
}

}  // namespace perfwrap::rules
