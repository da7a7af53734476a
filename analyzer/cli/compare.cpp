#include <fmt/core.h>

#include "analyzer/cli/numbers.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/json.h"
#include "analyzer/render/page/page.h"
#include "analyzer/render/text.h"
#include "common/error.h"

namespace perfwrap::cli {
namespace {

// Beyond these a figure is a slip of the keyboard, and times would overflow their words.
constexpr double kMostWorkRatio = 1e9, kMostSeconds = 1e9;

std::optional<compare::Baseline> parse_baseline(const CompareOptions& options) {
  if (!options.baseline_seconds) {
    if (options.baseline_workers) throw Error("--baseline-workers needs --baseline-seconds too");
    if (options.runs.size() != 2)
      throw Error("compare needs two runs, A and B, or one and --baseline-seconds");
    return std::nullopt;
  }
  if (options.runs.size() != 1) throw Error("--baseline-seconds stands in for A, so name only B");
  const auto seconds = positive_number(*options.baseline_seconds);
  if (!seconds || *seconds > kMostSeconds) {
    throw Error("--baseline-seconds needs a positive number such as 90.5, not " +
                shell_quote(*options.baseline_seconds));
  }
  compare::Baseline baseline{*seconds};
  if (options.baseline_workers)
    baseline.workers = parse_count("--baseline-workers", *options.baseline_workers);
  return baseline;
}

}  // namespace

compare::Work parse_work(const std::string& text) {
  const Strings amounts = comma_list(text);
  const auto a = positive_number(amounts.front());
  const auto b = positive_number(amounts.back());
  if (amounts.size() != 2 || !a || !b || std::max(*a / *b, *b / *a) > kMostWorkRatio)
    throw Error("--work needs two positive numbers such as 600,1200, not " + shell_quote(text));
  return {*a, *b};
}

int compare(const CompareOptions& options, const Output& output) {
  const auto work = options.work ? std::optional(parse_work(*options.work)) : std::nullopt;
  const auto baseline = parse_baseline(options);
  const store::Report a = baseline ? store::Report() : load_report(options.runs.front(), output);
  const store::Report b = load_report(options.runs.back(), output);
  const compare::Comparison comparison =
      baseline ? compare::compare(*baseline, b, work) : compare::compare(a, b, work);
  if (output.is_page()) {
    print_page(render::comparison_page(comparison, baseline ? nullptr : &a, b), output);
  } else {
    fmt::print("{}", output.format == "json" ? render::comparison_json(comparison)
                                             : render::comparison_text(comparison));
  }
  return 0;
}

}  // namespace perfwrap::cli
