#include "analyzer/compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analyzer/model/words.h"

namespace perfwrap::compare {
namespace {

// A cause smaller than this share of the longer run is left in the unexplained rest.
constexpr double kSmallestShare = 0.01;
// The probe varies by a few percent on one machine.
constexpr double kProbeNoise = 0.08;
// More CPU time than this beyond what the cores' speed explains suggests that the work differs.
constexpr double kUnlikeWork = 0.25;

struct Parts {
  std::map<std::string, double> lost_s;
  double useful_s = 0;
  double cpus = 1;  // kept busy with useful work, once the losses are gone
};

bool judged(const store::Report& report, const std::string& rule) {
  const auto& list = report.verdict.not_judged;
  return std::none_of(list.begin(), list.end(),
                      [&](const NotJudged& each) { return each.rule == rule; });
}

Parts parts_of(const store::Report& report, double scale) {
  Parts parts{.useful_s = report.run.useful_cpu_s * scale};
  // What a change to the program would remove is in that rule's loss, be it CPU time or a stall.
  double stalled_s = report.run.stalled_s;
  for (const auto& [rule, spared_s] : report.verdict.spared_cpu_s) {
    parts.useful_s = std::max(parts.useful_s - spared_s * scale, 0.0);
    stalled_s = std::max(stalled_s - std::max(report.verdict.lost_s.at(rule) - spared_s, 0.0), 0.0);
  }
  double active_s = report.run.wall_s - stalled_s;
  for (const auto& [rule, lost_s] : report.verdict.lost_s) {
    parts.lost_s[rule] = lost_s * scale;
    active_s -= lost_s;
    // A shared core's loss is CPU time too, which must not be charged again.
    if (rule == "smt-sharing") parts.useful_s *= active_s > 0 ? active_s / (active_s + lost_s) : 1;
  }
  if (active_s > 0 && parts.useful_s > 0) parts.cpus = parts.useful_s / scale / active_s;
  return parts;
}

std::string rule_summary(const std::string& rule, const store::Report& worse, const char* name) {
  for (const auto* list : {&worse.verdict.findings, &worse.verdict.notes}) {
    for (const Finding& finding : *list) {
      if (finding.rule == rule) return fmt::format("In {}: {}", name, finding.summary);
    }
  }
  return fmt::format("{} lost a little more to this.", name);
}

// How much more CPU time B's cores need for the same work, if the probes show a difference.
std::optional<double> core_time_ratio(const store::Report::Run& a, const store::Report::Run& b) {
  if (!a.probe_ns || !b.probe_ns || a.probe_version != b.probe_version || *a.probe_ns <= 0)
    return std::nullopt;
  const double ratio = *b.probe_ns / *a.probe_ns;
  return std::abs(ratio - 1) > kProbeNoise ? std::optional(ratio) : std::nullopt;
}

void warn(const store::Report& report, const char* name, Strings& warnings) {
  if (!report.run.complete)
    warnings.push_back(fmt::format("The recording of {} is incomplete.", name));
  if (report.run.exit_status.value_or(0) != 0) {
    warnings.push_back(fmt::format("{} ended with status {}, so it may not have done all its work.",
                                   name, *report.run.exit_status));
  }
}

}  // namespace

Comparison compare(const store::Report& a, const store::Report& b,
                   std::optional<double> work_ratio) {
  const double scale = work_ratio.value_or(1);
  Comparison result{a.run.wall_s, b.run.wall_s * scale, a.run.workers, b.run.workers};
  const Parts first = parts_of(a, 1);
  const Parts second = parts_of(b, scale);

  std::map<std::string, double> by_rule = second.lost_s;
  for (const auto& [rule, lost_s] : first.lost_s) by_rule[rule] -= lost_s;
  for (const auto& [rule, seconds] : by_rule) {
    if (!judged(a, rule) || !judged(b, rule)) {
      if (std::abs(seconds) > kSmallestShare * result.a_s) {
        result.warnings.push_back(
            fmt::format("{} could not be judged in {}, so it is left unexplained.", rule,
                        judged(a, rule) ? "B" : "A"));
      }
      continue;
    }
    result.causes.push_back(
        {rule, seconds, seconds > 0 ? rule_summary(rule, b, "B") : rule_summary(rule, a, "A")});
  }
  result.causes.push_back(
      {"parallelism", first.useful_s / second.cpus - first.useful_s / first.cpus,
       fmt::format("Apart from the other causes, B keeps {:.2f} CPUs at work and A {:.2f}.",
                   second.cpus, first.cpus)});

  // Of the difference in CPU time, only what the probes bear out is put down to the cores.
  const double more_cpu_s = second.useful_s - first.useful_s;
  double from_cores_s = 0;
  if (const auto ratio = core_time_ratio(a.run, b.run)) {
    const double expected_s = first.useful_s * (*ratio - 1);
    from_cores_s = std::clamp(more_cpu_s, std::min(expected_s, 0.0), std::max(expected_s, 0.0));
    result.causes.push_back(
        {"core-speed", from_cores_s / second.cpus,
         fmt::format("B's cores are {} {} on a fixed test.",
                     factor_text(std::max(*ratio, 1 / *ratio)), *ratio > 1 ? "slower" : "faster")});
  }

  const double smallest_s = kSmallestShare * std::max(result.a_s, result.b_s);
  std::erase_if(result.causes,
                [&](const Cause& cause) { return std::abs(cause.seconds) <= smallest_s; });
  const double sign = result.difference_s() < 0 ? -1 : 1;
  std::stable_sort(result.causes.begin(), result.causes.end(), [&](const Cause& x, const Cause& y) {
    return x.seconds * sign > y.seconds * sign;
  });
  result.unexplained_s = result.difference_s();
  for (const Cause& cause : result.causes) result.unexplained_s -= cause.seconds;

  if (!work_ratio)
    result.warnings.emplace_back(
        "Both runs are taken to do the same work; if not, give --work NA,NB.");
  if (std::abs(more_cpu_s - from_cores_s) > std::max(kUnlikeWork * first.useful_s, smallest_s)) {
    result.warnings.push_back(fmt::format(
        "B computed for {} and A for {}, which the speed of their cores does not explain.",
        duration_text(second.useful_s), duration_text(first.useful_s)));
  }
  warn(a, "A", result.warnings);
  warn(b, "B", result.warnings);
  return result;
}

}  // namespace perfwrap::compare
