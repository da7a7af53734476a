#include <fmt/core.h>

#include <filesystem>

#include "base/file.h"
#include "cli/gate.h"
#include "cli/options.h"
#include "cli/ranks.h"
#include "cli/verbs.h"
#include "report/render/runs.h"
#include "report/render/terminal.h"
#include "report/sweep_folder.h"
#include "schemas/spool.h"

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

bool is_run_folder(const std::string& path) {
  return path_exists(path + "/" + spool::kFolder) || path_exists(path + "/report.db");
}

// The runs in a folder that is no run itself, such as an array's, with 4_9 before 4_10.
Strings runs_in(const std::string& folder) {
  if (is_run_folder(folder)) return {};
  Strings paths;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = std::filesystem::path(folder) / name;
    if (is_run_folder(path)) paths.push_back(path);
  }
  std::ranges::stable_sort(paths, {}, &std::string::size);
  return paths;
}

int report_many(const Strings& paths, const Output& output, const Gate& gate) {
  std::vector<compare::ListedRun> runs;
  for (const std::string& path : paths) {
    compare::ListedRun& run = runs.emplace_back();
    run.name = output.redact ? fmt::format("run {}", runs.size()) : path;
    try {
      run.report = load_report(path, output);
      run.report->overview = {};
    } catch (const Error& error) {
      // A name that leads nowhere is a slip, and a run that is damaged must not hide the others.
      if (!path_exists(path)) throw;
      run.problem = output.hides_words() ? "it cannot be read" : error.what();
    }
  }
  const compare::RunTable table = compare::tabulate(std::move(runs));
  if (output.is_page()) print_page(render::runs_page(table), output);
  if (!output.is_page())
    fmt::print("{}", output.format == "json" ? render::runs_json(table) : render::runs_text(table));
  bool passes = true;
  for (const compare::ListedRun& run : table.runs)
    passes = (run.report ? gate.passes(*run.report, run.name + ": ") : !gate.is_set()) && passes;
  return passes ? 0 : 1;
}

int report_on(const Strings& runs, const Output& output, const Gate& gate, Crew* crew) {
  Strings paths;
  for (const std::string& each : runs) {
    const Strings inside = runs.size() == 1 && db::is_sweep(each) ? Strings() : runs_in(each);
    paths.insert(paths.end(), inside.begin(), inside.end());
    if (inside.empty()) paths.push_back(each);
  }
  if (paths != runs || runs.size() > 1) return report_many(paths, output, gate);
  const std::string& run = runs[0];
  if (db::is_sweep(run)) {
    const compare::Sweep sweep = load_sweep(run, output);
    print_sweep(sweep, output);
    return !gate.is_set() || sweep_passes(gate, sweep) ? 0 : 1;
  }
  const db::Report report = load_report(run, output, crew);
  print_report(report, output);
  return gate.passes(report, "") ? 0 : 1;
}

}  // namespace

int report_verb(const Strings& words) {
  Parser parser({
      "perfwrap report",
      "Prints the report of a run or a sweep, also of one that was killed or is still going. "
      "Several runs, or an array's folder, give one table.",
      {"perfwrap report RUN... [OPTIONS]"},
      {"perfwrap report perfwrap-4711", "perfwrap report perfwrap-4711 --format html > report.html",
       "perfwrap report nightly --fail-on binding,nested-threads --min-efficiency 0.8"},
  });
  Strings runs;
  Output output;
  std::optional<std::string> rules;
  std::optional<std::string> efficiency;
  parser.arguments("RUN", runs, "a RUN folder, a report.db, or a folder of runs");
  add_all_formats(parser, output);
  parser.list("--fail-on", "RULE,...", rules,
              "end with 1 if one of these rules has a finding or a note; any stands for every "
              "finding");
  parser.option("--min-efficiency", "SHARE", efficiency,
                "end with 1 if the efficiency or the CPU availability is below this, such as 0.8 "
                "or 80%");
  if (!parser.parse(words)) return 0;
  const Gate gate(rules, efficiency);
  return run_with_ranks([&](Crew* crew) { return report_on(runs, output, gate, crew); });
}

}  // namespace perfwrap::cli
