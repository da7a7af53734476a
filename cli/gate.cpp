#include "cli/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "cli/numbers.h"
#include "cli/output.h"
#include "cli/spelling.h"
#include "report/render/terminal.h"
#include "report/render/wording.h"

namespace perfwrap::cli {
namespace {

constexpr std::string_view kAnyFinding = "any";

double parse_share(const std::string& typed) {
  const std::string_view text = trim(typed);
  const bool is_percent = text.ends_with('%');
  const auto number = number_from_zero(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  if (number && *number <= (is_percent ? 100 : 1)) return *number / (is_percent ? 100 : 1);
  throw Error("--min-efficiency needs a share such as 0.8 or 80%, not " + shell_quote(typed));
}

Strings shortfalls(const db::Report& report, double least) {
  const auto& row = report.inside.efficiency;
  if (!row) {
    return {
        "--min-efficiency is not met, because the run has no efficiency: that takes two workers "
        "or more in one pool, whose waiting was seen."};
  }
  Strings texts;
  // The first counts queued time as useful, so a crowded job would pass on it alone.
  for (const auto& [column, words] :
       {std::pair{"parallel_efficiency", "efficiency"}, {"cpu_availability", "CPU availability"}}) {
    if (row->has(column) && row->number(column) < least) {
      texts.push_back(fmt::format("the {} is {:.4g}%, below --min-efficiency {:.4g}%.", words,
                                  100 * row->number(column), 100 * least));
    }
  }
  return texts;
}

}  // namespace

Gate::Gate(const std::optional<std::string>& rules, const std::optional<std::string>& efficiency) {
  for (const std::string& typed : rules ? comma_list(*rules) : Strings()) {
    const std::string word = lower_case(trim(typed));
    if (word == "all") throw Error("there is no rule all; did you mean any?");
    rules_.push_back(word == kAnyFinding ? word : rule_named(typed));
  }
  if (efficiency) least_efficiency_ = parse_share(*efficiency);
}

bool Gate::passes(const db::Report& report, const std::string& lead, bool is_baseline) const {
  const auto is_named = [&](std::string_view rule) { return std::ranges::count(rules_, rule) > 0; };
  const auto tell = [&](const std::string& text) {
    say(render::paragraph("perfwrap: ", lead + text));
  };
  const Verdict& verdict = report.verdict;
  Strings failures = least_efficiency_ && (report.inside.efficiency || !is_baseline)
                         ? shortfalls(report, *least_efficiency_)
                         : Strings();
  for (const Finding& each : verdict.findings) {
    if (is_named(each.rule) || is_named(kAnyFinding))
      failures.push_back("--fail-on: there is a finding of " + each.rule + ".");
  }
  for (const Finding& each : verdict.notes) {
    if (is_named(each.rule)) failures.push_back("--fail-on: there is a note of " + each.rule + ".");
  }
  for (const std::string& failure : failures) tell(failure);
  std::vector<NotJudged> named = verdict.not_judged;
  if (!is_named(kAnyFinding))
    std::erase_if(named, [&](auto& each) { return !is_named(each.rule); });
  for (const std::string& text : render::not_judged_texts(named))
    tell("--fail-on could not check " + text);
  if (is_set() && report.run.exit_status != 0)
    tell("the job did not end with 0, which these options do not judge.");
  return failures.empty();
}

}  // namespace perfwrap::cli
