#include <algorithm>
#include <array>

#include "analyzer/model/gaps.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

struct Rule {
  const char* name;
  Answer (*ask)(const Situation&);
  bool needs_queue_times;
};

// In the order in which their changes are applied: root causes before their symptoms.
constexpr std::array<Rule, 7> kRules = {{
    {"cpu-quota", cpu_quota, true},
    {"binding", binding, true},
    {"outside-load", outside_load, true},
    {"nested-threads", nested_threads, true},
    {"too-many-workers", too_many_workers, true},
    {"smt-sharing", smt_sharing, false},
    {"idle-cores", idle_cores, false},
}};

constexpr double kFindingShare = 0.05;
// The kernel counts idle time in steps of 10 ms, so a shorter run cannot be judged to within 5%.
constexpr double kShortestRunS = 0.2;
// Two runs of one job differ by about this share of any gain.
constexpr double kGainNoise = 0.1;

std::optional<std::string> why_not_judged(const Model& model, const Rule& rule) {
  if (model.workers.list.empty()) return "no worker was recorded";
  if (model::has_unrecorded_step(model.recording)) return "the tasks of srun were not recorded";
  if (model.wall_s() < kShortestRunS) return "the run was too short to measure";
  for (size_t node = 0; node < model.allocations.size(); ++node) {
    const spool::Node& description = model.recording.nodes[node].description;
    if (rule.needs_queue_times && model.allocations[node].has_workers &&
        description.has_queue_times == 0) {
      return "the kernel of " + description.host + " does not count the time that threads queue";
    }
  }
  return std::nullopt;
}

Speedup speedup_between(const model::Prediction& before, const model::Prediction& after,
                        bool is_bound) {
  const double expected = before.expected_s / after.expected_s;
  const double cautious = before.cautious_s / after.cautious_s;
  const double hopeful = before.hopeful_s / after.hopeful_s;
  const double low = std::max(std::min({cautious, expected, hopeful}), 1.0);
  const double high = std::max({cautious, expected, hopeful});
  return {1 + (low - 1) * (1 - kGainNoise), expected,
          is_bound ? expected : 1 + (high - 1) * (1 + kGainNoise)};
}

}  // namespace

Verdict judge(const Model& model) {
  Verdict verdict;
  Situation situation{model, model.recording.launch.command};
  model::Changes changes;
  model::Prediction before{model.wall_s(), model.wall_s(), model.wall_s()};
  Strings fixed_first;
  for (const Rule& rule : kRules) {
    const auto obstacle = why_not_judged(model, rule);
    Answer answer = obstacle ? Answer(CannotJudge{*obstacle}) : rule.ask(situation);
    if (const auto* cannot = std::get_if<CannotJudge>(&answer)) {
      verdict.not_judged.push_back({rule.name, cannot->reason});
      continue;
    }
    ++verdict.judged;
    auto* found = std::get_if<Found>(&answer);
    if (found == nullptr) continue;
    if (found->change && found->finding) {
      Finding& finding = *found->finding;
      changes = changes.with(*found->change);
      model::Prediction after = predict(model, changes);
      after.expected_s = std::min(after.expected_s, before.expected_s);
      finding.rule = rule.name;
      finding.lost_s = before.expected_s - after.expected_s;
      finding.speedup = speedup_between(before, after, finding.basis == kUpperBound);
      before = after;
      if (finding.basis != kUpperBound) verdict.lost_s[rule.name] = *finding.lost_s;
      if (*finding.lost_s >= kFindingShare * model.wall_s()) {
        if (!fixed_first.empty()) {
          finding.evidence.push_back("The gain comes on top of fixing " +
                                     join(fixed_first, " and ") + ".");
        }
        fixed_first.emplace_back(rule.name);
        situation.apply(finding.fix);
        situation.changes = situation.changes.with(*found->change);
        verdict.findings.push_back(std::move(finding));
        continue;
      }
    }
    if (found->note) {
      found->note->rule = rule.name;
      verdict.notes.push_back(std::move(*found->note));
    }
  }
  std::stable_sort(verdict.findings.begin(), verdict.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.lost_s > b.lost_s; });
  return verdict;
}

}  // namespace perfwrap::rules
