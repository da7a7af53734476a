#include "report/compare/verify.h"

#include <fmt/core.h>

#include <cmath>

#include "analyzer/rules/list.h"
#include "base/error.h"
#include "base/figures.h"
#include "report/compare/parts.h"

namespace perfwrap::compare {

std::string_view Verification::outcome() const {
  if (!predicted || !measured) return "";
  const double speedup = measured->speedup();
  return speedup < predicted->low ? "below" : speedup > predicted->high ? "above" : "inside";
}

Verification predict(const db::Report& report, size_t position, bool by_hand) {
  const std::vector<Finding>& findings = report.verdict.findings;
  if (findings.empty() && position == 1) return {};
  if (position > findings.size()) {
    throw Error(fmt::format("the run has {}, so there is no finding {}",
                            count_text(static_cast<double>(findings.size()), "finding"), position));
  }
  const Finding& finding = findings[position - 1];
  Verification result{finding, finding.speedup};
  if (!result.predicted) return result;
  // Each gain comes on top of those before it, and each command has the commands' changes before
  // it.
  Strings left_out;
  for (const rules::ListedRule& listed : rules::all_rules()) {
    const std::string rule(listed.name);
    if (rule == finding.rule) break;
    const Finding* earlier = report.verdict.finding_of(rule);
    if (earlier == nullptr || !earlier->speedup) continue;
    if (by_hand || !finding.fix.is_runnable() || !earlier->fix.is_runnable()) {
      left_out.push_back(rule);
      continue;
    }
    result.included.push_back(rule);
    result.predicted->low *= earlier->speedup->low;
    result.predicted->expected *= earlier->speedup->expected;
    result.predicted->high *= earlier->speedup->high;
  }
  if (!left_out.empty()) {
    result.warnings.push_back(
        fmt::format("The prediction is for a run in which {} is fixed already, so this one may "
                    "gain more or less.",
                    join(left_out, " and ")));
  }
  return result;
}

void measure(Verification& verification, const db::Report& before, const db::Report& after,
             const std::string& after_run) {
  verification.has_second_run = true;
  const Comparison comparison = compare(before, after);
  const auto& work = comparison.work;
  if (const int64_t status = after.run.exit_status.value_or(0);
      status != 0 && !(work && met_time_limit(after))) {
    verification.warnings.push_back(fmt::format(
        "The second run, {}, ended with status {}, so its time says nothing about the fix.",
        shell_quote(after_run), status));
    return;
  }
  if (!verification.finding || !(after.run.wall_s > 0)) return;
  const Measurement& measured = verification.measured.emplace(
      Measurement{after_run, before.run.wall_s, comparison.b_s(), work.has_value(),
                  after.verdict.finding_of(verification.finding->rule) != nullptr});
  if (!verification.predicted) return;  // the time of a run that failed means nothing
  Strings& warnings = verification.warnings;
  if (!work && before.run.exit_status.value_or(1) != 0)
    warnings.emplace_back("The first run did not finish, so the two may not have done equal work.");
  if (const std::string& unlike = comparison.unlikeness; !unlike.empty())
    warnings.push_back("Equal work is assumed, in the first run (A) and the second (B). " + unlike);
  if (before.run.cpu_models != after.run.cpu_models || before.run.cpus != after.run.cpus) {
    warnings.emplace_back(
        "The two runs had other CPUs, or another number of them. perfwrap compare tells that apart "
        "from the fix.");
  }
  if (std::abs(measured.before_s - measured.after_s) <= noise_s(measured.before_s))
    warnings.emplace_back("The two times differ by no more than two runs of one job can.");
}

}  // namespace perfwrap::compare
