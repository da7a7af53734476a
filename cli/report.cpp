#include "cli/gate.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "report/render/terminal.h"
#include "report/sweep_folder.h"

namespace perfwrap::cli {
namespace {

bool sweep_passes(const Gate& gate, const compare::Sweep& sweep) {
  bool passes = true;
  for (const compare::SweepRun& run : sweep.runs) {
    if (!run.report) say(render::paragraph("perfwrap: ", run.folder + ": " + run.problem + "."));
    if (!run.report || !gate.passes(*run.report, run.folder + ": ", run.workers == 1))
      passes = false;
  }
  return passes;
}

}  // namespace

int report_verb(const Strings& words) {
  Parser parser({
      "perfwrap report",
      "Prints the report of a run or a sweep, also of one that was killed or is still going.",
      {"perfwrap report RUN [OPTIONS]"},
      {"perfwrap report perfwrap-4711", "perfwrap report perfwrap-4711 --format html > report.html",
       "perfwrap report nightly --fail-on binding,nested-threads --min-efficiency 0.8"},
  });
  std::string run;
  Output output;
  std::optional<std::string> rules;
  std::optional<std::string> efficiency;
  add_run(parser, run);
  add_all_formats(parser, output);
  parser.list("--fail-on", "RULE,...", rules,
              "end with 1 if one of these rules has a finding or a note; any stands for every "
              "finding");
  parser.option("--min-efficiency", "SHARE", efficiency,
                "end with 1 if the efficiency or the CPU availability is below this, such as 0.8 "
                "or 80%");
  if (!parser.parse(words)) return 0;
  const Gate gate(rules, efficiency);

  if (db::is_sweep(run)) {
    const compare::Sweep sweep = load_sweep(run, output);
    print_sweep(sweep, output);
    return !gate.is_set() || sweep_passes(gate, sweep) ? 0 : 1;
  }
  const db::Report report = load_report(run, output);
  print_report(report, output);
  return gate.passes(report, "") ? 0 : 1;
}

}  // namespace perfwrap::cli
