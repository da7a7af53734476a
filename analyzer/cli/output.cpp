#include "analyzer/cli/output.h"

#include <fmt/core.h>

#include "analyzer/analyze.h"
#include "analyzer/cli/progress_bar.h"
#include "analyzer/ingest/stored_words.h"
#include "analyzer/render/json.h"
#include "analyzer/render/page/page.h"
#include "analyzer/render/terminal.h"
#include "analyzer/render/text.h"
#include "analyzer/restore_words.h"
#include "analyzer/store/redact.h"
#include "analyzer/store/sweep_folder.h"
#include "analyzer/store/word_filter.h"
#include "common/error.h"
#include "common/file.h"

namespace perfwrap::cli {
namespace {

store::Report read_for(const Output& output, const store::Database& database,
                       const std::string& run) {
  store::Report report = store::read_report(database);
  if (output.hides_words()) {
    store::WordFilter(database).apply(report);
  } else {
    WordRestorer(run).apply(report);
  }
  return report;
}

}  // namespace

store::Database open_with_progress(const std::string& run) {
  const ProgressBar bar;
  store::Database database = open_run(run);
  ingest::save_stored_words(run);
  return database;
}

store::Report load_report(const std::string& run, const Output& output) {
  const store::Database database = open_with_progress(run);
  store::Report report = read_for(output, database, run);
  if (output.is_page()) report.overview = store::read_overview(database);
  if (output.redact) store::Redactor(database).apply(report);
  return report;
}

compare::Sweep load_sweep(const std::string& folder, const Output& output) {
  store::SweepPlan plan = store::read_plan(folder);
  std::optional<store::Redactor> redactor;
  std::vector<compare::SweepRun> runs;
  for (const store::SweepPlan::Run& planned : plan.runs()) {
    compare::SweepRun& run = runs.emplace_back(compare::SweepRun{planned.workers, planned.folder});
    const std::string path = folder + "/" + planned.folder;
    try {
      const store::Database database = open_with_progress(path);
      run.report = read_for(output, database, path);
      if (output.redact) redactor.emplace(database).apply(*run.report);
      if (path_exists(path + "/" + store::kInterruptedMarker)) run.problem = "it was interrupted";
    } catch (const NewerVersion&) {
      throw;
    } catch (const Error&) {
      run.problem = path_exists(path) ? "its recording cannot be read" : "it was not run";
    }
  }
  if (output.hides_words()) {
    plan.command = store::WordFilter::command(plan.command);
  } else {
    WordRestorer(folder).apply(plan.command);
  }
  if (output.redact) plan.command = redactor.value_or(store::Redactor()).command(plan.command);
  compare::Sweep sweep = compare::analyze_sweep(std::move(plan.command), std::move(runs));
  sweep.is_redacted = output.redact;
  return sweep;
}

void print_page(const render::Page& page, const Output& output) {
  fmt::print("{}", output.format == "html" ? render::html(page) : render::markdown(page));
}

void print_report(const store::Report& report, const Output& output) {
  if (output.is_page()) {
    print_page(render::report_page(report), output);
  } else {
    fmt::print("{}", output.format == "json"
                         ? render::report_json(report)
                         : render::report_text(report, {render::wants_colour(stdout), true}));
  }
}

void print_sweep(const compare::Sweep& sweep, const Output& output) {
  if (output.is_page()) {
    print_page(render::sweep_page(sweep), output);
  } else {
    fmt::print("{}",
               output.format == "json" ? render::sweep_json(sweep) : render::sweep_text(sweep));
  }
}

void say(const std::string& text) {
  fflush(stdout);
  fputs(render::in_locale(text).c_str(), stderr);
}

}  // namespace perfwrap::cli
