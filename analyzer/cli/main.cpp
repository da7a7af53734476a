// Reads the command line. This is the only file that knows CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>

#include "analyzer/cli/verbs.h"
#include "common/error.h"
#include "gui/request.h"

namespace perfwrap::cli {
namespace {

constexpr const char* kUsage = R"(perfwrap explains why a parallel job is slow, and what to change.

  perfwrap [OPTIONS] [--] COMMAND...   run COMMAND, record it, print the verdict
  perfwrap report RUN                  print the report of a recorded run
  perfwrap view RUN [RUN]              open its timeline in a window
  perfwrap compare A B                 explain B's time against A's
  perfwrap verify RUN                  try the first fix, and measure its gain
  perfwrap sweep --workers 1,2,4 -- COMMAND {workers}
                                       find the best number of workers
  perfwrap check [SCRIPT]              check this node, or a batch script
  perfwrap attach PID                  diagnose a job that is running already
  perfwrap query RUN SQL               read the report's tables
  perfwrap explain [RULE]              what a finding means, and how to fix it

Options for recording:
  -o, --output RUN    the new folder to record into (default: perfwrap-JOBID
                      under Slurm, else perfwrap-DATE-TIME)
  -q, --quiet         print nothing of perfwrap's own once the job has started
  --counters LIST     PAPI events, with commas between, or "none"
                      (default: cycles, instructions and cache misses)
  --stacks KIND       all, python, native or none (default: all)
  --max-size SIZE     past this much from one node, coarsen the timeline and
                      keep the totals exact (default: 1GB)
  --version

Examples:
  perfwrap srun matlab -nodisplay -r train
  perfwrap -o twelve mpirun -np 12 ./simulate
  perfwrap compare six twelve

perfwrap ends as COMMAND did. Its own failures end with 125, and a COMMAND that
cannot be run with 126 or 127. Each verb has a --help of its own.
)";

// Returns false if it only printed help.
bool parse(CLI::App& app, Strings arguments) {
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    fputs(app.help().c_str(), stdout);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(printable(error.what()) + "; see " + app.get_name() + " --help");
  }
  return true;
}

// Everything from the first word that is no option of ours belongs to the command.
Strings::const_iterator find_command(const CLI::App& app, const Strings& arguments) {
  auto at = arguments.begin();
  for (; at != arguments.end() && at->size() > 1 && at->starts_with('-') && *at != "--"; ++at) {
    const bool is_long = at->starts_with("--");
    const std::string name = at->substr(0, is_long ? at->find('=') : 2);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option == nullptr)
      throw Error("unknown option " + shell_quote(*at) + "; see " + app.get_name() + " --help");
    if (option->get_items_expected() > 0 && name == *at && at + 1 != arguments.end()) ++at;
  }
  return at;
}

std::string not_empty(const std::string& value) {
  return value.empty() ? "it needs a value" : "";
}

void add_recording_options(CLI::App& app, launch::Request& request) {
  app.add_option("-o,--output", request.run_folder, "the new folder to record into")
      ->check(not_empty);
  app.add_option("--counters", request.counters, "see perfwrap --help")->check(not_empty);
  app.add_option("--stacks", request.stacks, "likewise")
      ->check(CLI::IsMember({"all", "python", "native", "none"}));
  app.add_option("--max-size", request.max_size_bytes, "likewise")
      ->transform(CLI::AsSizeValue(false));
}

void add_format(CLI::App& app, std::string& format, const Strings& formats) {
  format = formats[0];
  app.add_option("--format", format)->check(CLI::IsMember(formats))->capture_default_str();
}

void add_output_options(CLI::App& app, Output& output) {
  add_format(app, output.format, {"text", "json", "markdown", "html"});
  app.add_flag("--redact", output.redact, "leave out user names, paths and arguments");
}

void take_command(launch::Request& request, Strings::const_iterator first, const Strings& arguments,
                  const std::string& example) {
  if (request.max_size_bytes <= 0) throw Error("--max-size needs a size such as 200MB");
  if (first != arguments.end() && *first == "--") ++first;
  request.command.assign(first, arguments.end());
  if (request.command.empty()) throw Error("no command to run, as in: " + example);
}

int run_verb(const Strings& arguments) {
  launch::Request request;
  bool quiet = false;
  bool help = false;
  bool version = false;
  CLI::App app("", "perfwrap");
  app.set_help_flag();
  app.add_flag("-h,--help", help);
  app.add_flag("--version", version);
  app.add_flag("-q,--quiet", quiet);
  add_recording_options(app, request);
  const auto command = find_command(app, arguments);
  parse(app, {arguments.begin(), command});
  if (help || version) {
    fputs(help ? kUsage : "perfwrap " PERFWRAP_VERSION "\n", stdout);
    return 0;
  }
  take_command(request, command, arguments, "perfwrap python train.py; see perfwrap --help");
  return run(request, quiet);
}

constexpr const char* kRunHelp = "a RUN folder, or a report.db";

int report_verb(const Strings& arguments) {
  CLI::App app(
      "Prints the report of a run or a sweep, also of one that was killed or is still going.",
      "perfwrap report");
  std::string run;
  Output output;
  app.add_option("RUN", run, kRunHelp)->required();
  add_output_options(app, output);
  app.footer("markdown is a ticket for cluster support, and html one page with pictures.");
  return parse(app, arguments) ? report(run, output) : 0;
}

int compare_verb(const Strings& arguments) {
  CLI::App app("Splits the difference between B's time and A's into its causes.",
               "perfwrap compare");
  CompareOptions options;
  Output output;
  app.add_option("RUNS", options.runs, "A and B, each a RUN folder or a report.db");
  app.add_option("--work", options.work,
                 "how much work each did, in any unit (default: their marks)")
      ->type_name("NA,NB")
      ->check(not_empty);
  app.add_option("--baseline-seconds", options.baseline_seconds,
                 "in place of A: a time taken elsewhere")
      ->type_name("SECONDS")
      ->check(not_empty);
  app.add_option("--baseline-workers", options.baseline_workers, "how many workers that had")
      ->type_name("N")
      ->check(not_empty);
  add_output_options(app, output);
  app.footer(
      "Examples:\n  perfwrap compare laptop cluster\n"
      "  perfwrap compare --baseline-seconds 410 --baseline-workers 6 cluster");
  return parse(app, arguments) ? compare(options, output) : 0;
}

int view_verb(const Strings& arguments) {
  CLI::App app("Opens a window with a run's findings and timeline, or compares two runs in one.",
               "perfwrap view");
  ViewOptions options;
  app.add_option("RUNS", options.runs, "one or two, each a RUN folder or a report.db")->required();
  app.add_option("--screenshot", options.screenshot, "save the window as a picture, and end")
      ->type_name("FILE.png")
      ->check(not_empty);
  app.add_option("--tab", options.tab, "the view to start in")
      ->check(CLI::IsMember(Strings(gui::kTabNames.begin(), gui::kTabNames.end())));
  app.add_option("--zoom", options.zoom, "show and select these seconds")
      ->type_name("FROM,TO")
      ->check(not_empty);
  app.add_option("--theme", options.theme)->check(CLI::IsMember({"light", "dark"}));
  app.add_option("--size", options.size, "in pixels")->type_name("WIDTHxHEIGHT")->check(not_empty);
  app.add_option("--scale", options.scale, "of text and lines (default: the screen's)")
      ->type_name("FACTOR")
      ->check(not_empty);
  app.add_option("--work", options.work, "as for perfwrap compare")
      ->type_name("NA,NB")
      ->check(not_empty);
  app.footer(
      "In the window, ? lists the keys. Without a display, use perfwrap report --format html,\n"
      "or put xvfb-run before a command with --screenshot.");
  return parse(app, arguments) ? view(options) : 0;
}

int verify_verb(const Strings& arguments) {
  CLI::App app(
      "Shows a finding's fix as a command, asks, runs it, and prints the predicted and\n"
      "the measured gain.",
      "perfwrap verify");
  VerifyOptions options;
  Output output;
  app.add_option("RUN", options.run, kRunHelp)->required();
  app.add_flag("-y,--yes", options.yes, "do not ask; only for a recording that you trust");
  app.add_option("--finding", options.finding, "its number in the report")
      ->type_name("N")
      ->capture_default_str();
  auto* folder = app.add_option("-o,--output", options.new_folder, "the new folder to record into")
                     ->check(not_empty);
  app.add_option("--against", options.against, "run nothing, and measure this run that has the fix")
      ->type_name("RUN")
      ->check(not_empty)
      ->excludes(folder);
  add_format(app, output.format, {"text", "json"});
  return parse(app, arguments) ? verify(options, output) : 0;
}

int sweep_verb(const Strings& arguments) {
  const std::string example = "perfwrap sweep --workers 1,2,4 -- srun -n {workers} ./simulate";
  CLI::App app(
      "Records a command once for each number of workers, which replaces {workers}, and\n"
      "prints how it scales.",
      "perfwrap sweep");
  SweepOptions options;
  Output output;
  app.add_option("--workers", options.workers, "such as 1,2,4,6,12")->type_name("LIST")->required();
  app.add_option("--repeat", options.repeats, "runs for each number")
      ->type_name("N")
      ->capture_default_str();
  add_output_options(app, output);
  app.add_flag("-q,--quiet", options.quiet, "show no progress");
  add_recording_options(app, options.request);
  app.footer("Example:\n  " + example);
  const auto command = find_command(app, arguments);
  if (!parse(app, {arguments.begin(), command})) return 0;
  take_command(options.request, command, arguments, example);
  return sweep(options, output);
}

int check_verb(const Strings& arguments) {
  CLI::App app("Checks this node or, without running it, a batch script. Ends with 1 on an error.",
               "perfwrap check");
  std::string script;
  Output output;
  app.add_option("SCRIPT", script, "as you would give it to sbatch")->check(not_empty);
  add_format(app, output.format, {"text", "json"});
  app.footer("To check every node of a job: srun perfwrap check");
  return parse(app, arguments) ? run_check(script, output) : 0;
}

int attach_verb(const Strings& arguments) {
  CLI::App app(
      "Watches a running process and its descendants through /proc, without touching\nthem, and "
      "prints the verdict.",
      "perfwrap attach");
  AttachOptions options;
  Output output;
  app.add_option("PID", options.pid, "of the job's topmost process on this node")->required();
  app.add_option("--seconds", options.seconds, "how long to watch; Ctrl+C ends it sooner")
      ->type_name("N")
      ->capture_default_str();
  app.add_option("-o,--output", options.folder, "the new folder to record into")->check(not_empty);
  add_format(app, output.format, {"text", "json"});
  return parse(app, arguments) ? attach(options, output) : 0;
}

int query_verb(const Strings& arguments) {
  CLI::App app("Runs one SQL statement that reads the report's tables.", "perfwrap query");
  std::string run;
  std::string sql;
  std::string format;
  app.add_option("RUN", run, kRunHelp)->required();
  app.add_option("SQL", sql, "such as \"SELECT * FROM workers\"")->required();
  add_format(app, format, {"table", "csv", "json"});
  app.footer("To list the tables: perfwrap query RUN \"SELECT name FROM sqlite_schema\"");
  return parse(app, arguments) ? query(run, sql, format) : 0;
}

int explain_verb(const Strings& arguments) {
  CLI::App app("Prints a rule's page: what it means, how it is measured, and how to fix it.",
               "perfwrap explain");
  std::string rule;
  app.add_option("RULE", rule, "as a report names it in brackets; without one, all are listed");
  return parse(app, arguments) ? explain(rule) : 0;
}

int dispatch(const Strings& arguments) {
  const std::string verb = arguments.empty() ? "" : arguments[0];
  const Strings rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
  for (const auto& [name, action] : {std::pair{"run", &run_verb},
                                     {"report", &report_verb},
                                     {"view", &view_verb},
                                     {"compare", &compare_verb},
                                     {"verify", &verify_verb},
                                     {"sweep", &sweep_verb},
                                     {"check", &check_verb},
                                     {"attach", &attach_verb},
                                     {"query", &query_verb},
                                     {"explain", &explain_verb}}) {
    if (verb == name) return action(rest);
  }
  // Reserved, so that no script comes to rely on recording a program of such a name.
  if (verb == "export")
    throw Error(
        "this version has no verb export; to record a program of that name, put -- before it");
  return run_verb(arguments);
}

}  // namespace
}  // namespace perfwrap::cli

int main(int argc, char** argv) {
  try {
    const int status = perfwrap::cli::dispatch({argv + 1, argv + argc});
    if (fflush(stdout) != 0 || ferror(stdout) != 0)
      throw perfwrap::Error(std::string("cannot write the output: ") + strerror(errno));
    return status;
  } catch (const std::exception& error) {
    fprintf(stderr, "perfwrap: %s\n", error.what());
    return perfwrap::kOwnFailure;
  }
}
