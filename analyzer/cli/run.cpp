#include <fmt/core.h>

#include <csignal>

#include "analyzer/analyze.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/text.h"

namespace perfwrap::cli {
namespace {

std::string verdict_on(const std::string& folder) {
  const std::string name = shell_quote(folder);
  try {
    const store::Report report = load_report(folder, {});
    const auto& findings = report.verdict.findings;
    return fmt::format(
        "\n{}Saved in {}.\nNext: perfwrap report {}\n{}{}",
        render::report_text(report, {.unicode = render::locale_is_utf8()}), name, name,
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

}  // namespace

int run(const launch::Request& request, bool quiet) {
  if (base_name(request.command[0]) == "sbatch") advise_on_sbatch(request.command);
  const launch::Outcome outcome = launch::record(request);
  signal(SIGPIPE, SIG_IGN);
  if (outcome.run_folder.empty()) {
    say("perfwrap: " + outcome.problem + "\n");
    return outcome.exit_status;
  }
  const std::string problem = outcome.problem.empty() ? "" : "perfwrap: " + outcome.problem + "\n";
  if (outcome.has_stalled) {
    if (!quiet)
      say(fmt::format("{}Later: perfwrap report {}\n", problem, shell_quote(outcome.run_folder)));
    launch::end_like(outcome);
  }
  // In a process of its own, so that not even a crash or the OOM killer can change the exit status.
  launch::run_apart([&] {
    if (quiet) return build_quietly(outcome.run_folder);
    say(problem + verdict_on(outcome.run_folder));
  });
  launch::end_like(outcome);
}

}  // namespace perfwrap::cli
