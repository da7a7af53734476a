#include "cli/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "report/render/json.h"
#include "report/render/page/page.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "report/sweep_folder.h"
#include "report/words/filter.h"
#include "report/words/redact.h"
#include "report/words/restore.h"

namespace perfwrap::cli {
namespace {

db::Report read_for(const Output& output, const db::Database& database, const std::string& run) {
  db::Report report = db::read_report(database);
  if (output.hides_words()) {
    db::each_piece(report, db::WordFilter(database));
  } else {
    db::each_piece(report, WordRestorer(run));
  }
  return report;
}

}  // namespace

db::Report load_report(const std::string& run, const Output& output, Crew* crew) {
  const db::Database database = open_with_progress(run, crew);
  db::Report report = read_for(output, database, run);
  if (output.is_page()) report.overview = db::read_overview(database);
  if (output.redact) db::Redactor(database).apply(report);
  return report;
}

compare::Sweep load_sweep(const std::string& folder, const Output& output) {
  db::SweepPlan plan = db::read_plan(folder);
  std::optional<db::Redactor> redactor;
  std::vector<compare::SweepRun> runs;
  for (const db::SweepPlan::Run& planned : plan.runs()) {
    compare::SweepRun& run = runs.emplace_back(compare::SweepRun{planned.workers, planned.folder});
    const std::string path = folder + "/" + planned.folder;
    try {
      const db::Database database = open_with_progress(path);
      run.report = read_for(output, database, path);
      if (output.redact) redactor.emplace(database).apply(*run.report);
      if (path_exists(path + "/" + db::kInterruptedMarker)) run.problem = "it was interrupted";
    } catch (const NewerVersion&) {
      throw;
    } catch (const Error&) {
      run.problem = path_exists(path) ? "its recording cannot be read" : "it was not run";
    }
  }
  plan.command = output.hides_words() ? db::WordFilter::command(plan.command)
                                      : db::visited(WordRestorer(folder), plan.command);
  if (output.redact) plan.command = redactor.value_or(db::Redactor()).command(plan.command);
  compare::Sweep sweep = compare::analyze_sweep(std::move(plan.command), std::move(runs));
  sweep.is_redacted = output.redact;
  return sweep;
}

void print_page(const render::Page& page, const Output& output) {
  fmt::print("{}", output.format == "html" ? render::html(page) : render::markdown(page));
}

void print_report(const db::Report& report, const Output& output) {
  if (output.is_page()) return print_page(render::report_page(report), output);
  fmt::print("{}", output.format == "json"
                       ? render::report_json(report)
                       : render::report_text(report, {render::wants_colour(stdout), true}));
}

void print_sweep(const compare::Sweep& sweep, const Output& output) {
  if (output.is_page()) return print_page(render::sweep_page(sweep), output);
  fmt::print("{}", output.format == "json" ? render::sweep_json(sweep) : render::sweep_text(sweep));
}

// Reads a byte at a time, since the rest of stdin is the job's.
bool user_agrees(const char* question) {
  say(question);
  constexpr size_t kLongestAnswer = 80;
  std::string answer;
  char letter = 0;
  while (answer.size() < kLongestAnswer && read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n')
    answer += letter;
  if (letter != '\n' || isatty(STDIN_FILENO) == 0) say("\n");
  return is_listed(" y yes ", lower_case(trim(answer)));
}

void say(const std::string& text) {
  fflush(stdout);
  fputs(render::in_locale(text).c_str(), stderr);
}

}  // namespace perfwrap::cli
