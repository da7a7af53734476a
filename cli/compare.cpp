#include <fmt/core.h>

#include "base/error.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "report/render/json.h"
#include "report/render/page/page.h"
#include "report/render/text.h"

namespace perfwrap::cli {
namespace {

// The numbers are as typed.
struct CompareOptions {
  Strings runs;
  std::optional<std::string> work, baseline_seconds, baseline_workers;
};

std::optional<compare::Baseline> parse_baseline(const CompareOptions& options) {
  if (!options.baseline_seconds) {
    if (options.baseline_workers) throw Error("--baseline-workers needs --baseline-seconds too");
    if (options.runs.size() != 2)
      throw Error("compare needs two runs, A and B, or one and --baseline-seconds");
    return std::nullopt;
  }
  if (options.runs.size() != 1) throw Error("--baseline-seconds stands in for A, so name only B");
  const auto seconds = positive_number(*options.baseline_seconds);
  if (!seconds || *seconds > kLargestFigure) {
    throw Error("--baseline-seconds needs a positive number such as 90.5, not " +
                shell_quote(*options.baseline_seconds));
  }
  compare::Baseline baseline{*seconds};
  if (options.baseline_workers)
    baseline.workers = parse_count("--baseline-workers", *options.baseline_workers);
  return baseline;
}

}  // namespace

int compare_verb(const Strings& words) {
  Parser parser({
      "perfwrap compare",
      "Splits the difference between B's time and A's into its causes.",
      {"perfwrap compare A B [OPTIONS]", "perfwrap compare --baseline-seconds SECONDS B [OPTIONS]"},
      {"perfwrap compare laptop cluster", "perfwrap compare six twelve --work 600,1200",
       "perfwrap compare --baseline-seconds 410 --baseline-workers 6 cluster"},
  });
  CompareOptions options;
  Output output;
  parser.arguments("A B", options.runs, "each a RUN folder or a report.db");
  add_work(parser, options.work);
  parser.option("--baseline-seconds", "SECONDS", options.baseline_seconds,
                "in place of A: a time taken elsewhere");
  parser.option("--baseline-workers", "N", options.baseline_workers, "how many workers that had");
  add_all_formats(parser, output);
  if (!parser.parse(words)) return 0;

  const auto work = options.work ? std::optional(parse_work(*options.work)) : std::nullopt;
  const auto baseline = parse_baseline(options);
  const db::Report a = baseline ? db::Report() : load_report(options.runs.front(), output);
  const db::Report b = load_report(options.runs.back(), output);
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
