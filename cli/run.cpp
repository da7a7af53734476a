#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "cli/options.h"
#include "cli/spelling.h"
#include "cli/verbs.h"
#include "preload/launch/signal_relay.h"
#include "report/open_run.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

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

int record_and_explain(const launch::Request& request, bool quiet) {
  if (base_name(request.command[0]) == "sbatch") advise_on_sbatch(request.command);
  const launch::SignalRelay until_the_end;
  const launch::Outcome outcome = launch::record(request);
  signal(SIGPIPE, SIG_IGN);
  if (outcome.run_folder.empty()) {
    say("perfwrap: " + outcome.problem +
        (outcome.exit_status == kNotFound ? verb_meant_by(request.command[0]) : "") + "\n");
    return outcome.exit_status;
  }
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
  Parser parser({
      "perfwrap",
      "perfwrap explains why a parallel job is slow, and what to change.",
      {"perfwrap [OPTIONS] [--] COMMAND...   run COMMAND, record it, print the verdict",
       "perfwrap report RUN                  print the report of a recorded run",
       "perfwrap view RUN [RUN]              open its timeline in a window",
       "perfwrap compare A B                 explain B's time against A's",
       "perfwrap predict RUN ...             what a change to the job would gain",
       "perfwrap verify RUN                  try the first fix, and measure its gain",
       "perfwrap sweep --workers LIST ...    find the best number of workers",
       "perfwrap check [SCRIPT]              check this node, or a batch script",
       "perfwrap attach PID                  diagnose a job that is running already",
       "perfwrap query RUN SQL               read the report's tables",
       "perfwrap export RUN ...              write a trace for Perfetto or Vampir",
       "perfwrap explain [RULE]              what a finding means, and how to fix it"},
      {"perfwrap srun matlab -nodisplay -r train", "perfwrap -o twelve mpirun -np 12 ./simulate",
       "perfwrap compare six twelve"},
      "perfwrap ends as COMMAND did. Its own failures end with 125, and a COMMAND that cannot be "
      "run with 126 or 127. Each verb has a --help of its own.",
  });
  launch::Request request{.is_only_command = true};
  bool quiet = false;
  bool version = false;
  add_recording_options(parser, request);
  parser.flag("-q,--quiet", quiet, "print nothing of perfwrap's own once the job has started");
  parser.flag("--version", version, "print the version, and end");
  if (!parser.parse(words, request.command)) return 0;
  if (version) {
    fmt::print("perfwrap {}\n", PERFWRAP_VERSION);
    return 0;
  }
  check_recording_options(request, "perfwrap python train.py; see perfwrap --help");
  return record_and_explain(request, quiet);
}

}  // namespace perfwrap::cli
