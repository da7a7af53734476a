#include <fmt/core.h>

#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/file.h"
#include "catalog/variables.h"
#include "cli/options.h"
#include "cli/spelling.h"
#include "cli/verbs.h"
#include "preload/launch/deferred.h"
#include "preload/launch/signal_relay.h"
#include "report/open_run.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "schemas/environment.h"

namespace perfwrap::cli {
namespace {

std::string verdict_on(const std::string& folder) {
  const std::string name = render::shell_word(folder);
  try {
    const db::Report report = load_report(folder, {});
    const auto& findings = report.verdict.findings;
    return fmt::format(
        "\n{}Saved in {}.\nNext: perfwrap report {}\n{}{}",
        render::report_text(report, {.colour = render::wants_colour(stderr)}), name, name,
        has_viewer() ? "      perfwrap view " + name + "\n" : "",
        findings.empty()
            ? ""
            : "      perfwrap explain " + findings[0].rule + "\n" +
                  (findings[0].fix.is_runnable() ? "      perfwrap verify " + name + "\n" : ""));
  } catch (const std::exception& error) {
    return fmt::format("perfwrap: the run is saved in {}, but its analysis failed: {}\n", name,
                       error.what());
  }
}

void build_quietly(const std::string& folder) {
  try {
    open_run(folder);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): perfwrap report will tell
  }
}

// For a command that was not found.
std::string verb_meant_by(const std::string& word) {
  Strings names;
  for (const Verb& verb : kVerbs) {
    if (word == verb.name) return "; a verb comes before all options";
    names.emplace_back(verb.name);
  }
  return suggestion(word, names).value_or("");
}

// A job that has waited in a queue, or whose other tasks count on this one, runs whatever becomes
// of its recording.
launch::Outcome record(launch::Request request, bool is_deferred) {
  const Strings settings = launch::Environment::current().entries();
  const auto task = catalog::task_among_several(settings);
  request.may_rename =
      is_deferred || (first_setting(settings, catalog::kJobIds) && isatty(STDERR_FILENO) == 0);
  try {
    return task ? launch::record_task(request, *task) : launch::record(request);
  } catch (const Error& error) {
    if (!task && !is_deferred) throw;
    say(fmt::format("perfwrap: {} runs unrecorded on {}: {}\n",
                    task ? fmt::format("task {}", task->rank) : "the job", host_name(),
                    error.what()));
    return launch::run_unrecorded(request.command);
  }
}

// For Slurm's TaskProlog, which reads such lines. It also runs before the steps of a job that is
// being recorded.
void print_prolog(const launch::Request& request) {
  const launch::Environment before = launch::Environment::current();
  if (getenv(kIdVariable) != nullptr || getenv(kStartVariable) != nullptr ||
      (find_setting(before.entries(), catalog::kSlurmStep) &&
       !catalog::slurm_step_of(before.entries())))
    return;
  launch::Environment after = before;
  launch::defer(after, request, true);
  for (const std::string& entry : after.entries()) {
    if (std::ranges::count(before.entries(), entry) == 0) fmt::print("export {}\n", entry);
  }
}

int record_and_explain(const launch::Request& request, bool is_deferred) {
  const bool quiet = request.is_quiet;
  const launch::SignalRelay until_the_end;
  const launch::Outcome outcome = record(request, is_deferred);
  signal(SIGPIPE, SIG_IGN);
  if (outcome.run_folder.empty()) {
    say("perfwrap: " + outcome.problem +
        (outcome.exit_status == kNotFound ? verb_meant_by(request.command[0]) : "") + "\n");
    return outcome.exit_status;
  }
  if (!outcome.is_last) launch::end_like(outcome);
  const std::string problem = outcome.problem.empty() ? "" : "perfwrap: " + outcome.problem + "\n";
  // In a process of its own, so that not even a crash or the OOM killer can change the exit status.
  const bool is_explained = !outcome.has_stalled && launch::run_apart([&] {
    if (quiet) return build_quietly(outcome.run_folder);
    say(problem + verdict_on(outcome.run_folder));
  });
  if (!is_explained && !quiet)
    say(fmt::format("{}Later: perfwrap report {}\n", problem,
                    render::shell_word(outcome.run_folder)));
  launch::end_like(outcome);
}

}  // namespace

int run_verb(const Strings& words) {
  if (!words.empty() && words[0] == kDeferredOption)
    return record_and_explain(launch::take_up_deferred({words.begin() + 1, words.end()}), true);
  Parser parser({
      "perfwrap",
      "perfwrap explains why a parallel job is slow, and what to change.",
      {"perfwrap [OPTIONS] [--] COMMAND...   run COMMAND, record it, print the verdict",
       "perfwrap report RUN...               print a run's report, or a table of runs",
       "perfwrap view RUN [RUN]              open its timeline in a window",
       "perfwrap compare A B                 explain B's time against A's",
       "perfwrap watch RUN                   a running job's pace and verdict",
       "perfwrap rebind RUN                  free a running job's crowded threads",
       "perfwrap predict RUN ...             what a change to the job would gain",
       "perfwrap verify RUN                  try the first fix, and measure its gain",
       "perfwrap sweep --workers LIST ...    find the best number of workers",
       "perfwrap check [SCRIPT]              check this node, or a batch script",
       "perfwrap attach PID                  diagnose a job that is running already",
       "perfwrap query RUN SQL               read the report's tables",
       "perfwrap export RUN ...              write a trace for Perfetto or Vampir",
       "perfwrap explain [RULE]              what a finding means, and how to fix it"},
      {"perfwrap srun matlab -nodisplay -r train", "perfwrap -o twelve mpirun -np 12 ./simulate",
       "perfwrap -o cluster sbatch job.sh", "perfwrap compare six twelve"},
      "perfwrap ends as COMMAND did. Its own failures end with 125, and a COMMAND that cannot be "
      "run with 126 or 127. Each verb has a --help of its own.",
  });
  launch::Request request{.is_only_command = true};
  bool version = false;
  bool prolog = false;
  add_recording_options(parser, request);
  parser.flag("-q,--quiet", request.is_quiet,
              "print nothing of perfwrap's own once the job has started");
  parser.flag("--prolog", prolog, "in Slurm's TaskProlog: record the job or task that follows");
  parser.flag("--version", version, "print the version, and end");
  if (!parser.parse(words, request.command)) return 0;
  if (version) {
    fmt::print("perfwrap {}\n", PERFWRAP_VERSION);
    return 0;
  }
  if (prolog) {
    print_prolog(request);
    return 0;
  }
  check_recording_options(request, "perfwrap python train.py; see perfwrap --help");
  return base_name(request.command[0]) == "sbatch" ? submit(request)
                                                   : record_and_explain(request, false);
}

}  // namespace perfwrap::cli
