#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/figures.h"
#include "base/file.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "preload/launch/run_folder.h"
#include "preload/launch/signal_relay.h"
#include "report/render/terminal.h"
#include "report/sweep_folder.h"

namespace perfwrap::cli {
namespace {

constexpr std::string_view kPlaceholder = "{workers}";

struct SweepOptions {
  std::string workers, repeats = "1";
  bool quiet = false;
  launch::Request request;  // its folder is the sweep's, and its command has placeholders
};

volatile sig_atomic_t interruption = 0;

// While a command runs, launch::record takes these signals. This is for the time between.
void note_interruptions() {
  for (const int signal : launch::kInterruptions) {
    if (launch::is_ignored(signal)) continue;
    struct sigaction action {};
    action.sa_handler = [](int received) { interruption = received; };
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

db::SweepPlan plan_of(const SweepOptions& options) {
  db::SweepPlan plan{options.request.command, {}, parse_count("--repeat", options.repeats)};
  for (const std::string& piece : comma_list(options.workers)) {
    const int64_t count = parse_count("each of --workers", piece);
    if (std::ranges::count(plan.workers, count) > 0)
      throw Error(
          fmt::format("--workers has {} twice; to run each count again, give --repeat", count));
    plan.workers.push_back(count);
  }
  if (plan.repeats * std::ssize(plan.workers) > db::SweepPlan::kMostRuns)
    throw Error(fmt::format("a sweep has at most {} runs", db::SweepPlan::kMostRuns));
  if (!contains(join(plan.command, " "), kPlaceholder)) {
    throw Error(
        "the command needs {workers} where the number goes, as in: perfwrap sweep --workers "
        "1,2,4 -- mpirun -np {workers} ./simulate");
  }
  return plan;
}

Strings with_workers(Strings command, int64_t workers) {
  for (std::string& word : command) {
    for (size_t at = 0; (at = word.find(kPlaceholder, at)) != std::string::npos;)
      word.replace(at, kPlaceholder.size(), std::to_string(workers));
  }
  return command;
}

std::string result_text(const launch::Outcome& outcome) {
  if (outcome.interruption != 0) return "interrupted";
  try {
    const db::Report report = load_report(outcome.run_folder, {});
    const auto& findings = report.verdict.findings;
    return duration_text(report.run.wall_s) +
           (outcome.exit_status != 0 ? fmt::format(", ended with status {}", outcome.exit_status)
                                     : "") +
           (findings.empty() ? "" : " [" + findings[0].rule + "]");
  } catch (const std::exception& error) {
    return std::string("its analysis failed: ") + error.what();
  }
}

class Runner {
 public:
  Runner(const SweepOptions& options, const Output& output)
      : plan_(plan_of(options)), request_(options.request), quiet_(options.quiet) {
    if (base_name(plan_.command[0]) == "sbatch")
      throw Error(
          "sbatch returns before its job runs: sweep around srun, or inside the batch script");
    request_.output_to_stderr = output.format != "text";
  }

  // Returns false, with nothing left behind, if no run can start.
  bool run_all() {
    folder_ = launch::make_folder(request_.run_folder, "perfwrap-sweep");
    note_interruptions();
    const auto runs = plan_.runs();
    for (size_t i = 0; i < runs.size() && interruption == 0; ++i) {
      const std::string lead =
          fmt::format("perfwrap: [{}/{}] {}", i + 1, runs.size(),
                      count_text(static_cast<double>(runs[i].workers), "worker"));
      try {
        if (i == 0) db::write_plan(folder_, plan_);
        if (!quiet_) say(lead + " ...\n");
        const launch::Outcome outcome = record(runs[i]);
        if (!outcome.problem.empty()) say("perfwrap: " + outcome.problem + "\n");
        if (outcome.has_stalled) launch::end_like(outcome);
        if (!quiet_ && !outcome.run_folder.empty()) say(lead + ": " + result_text(outcome) + "\n");
        statuses_.push_back(outcome.exit_status);
      } catch (const Error& error) {
        say(std::string("perfwrap: ") + error.what() + "\n");
        statuses_.push_back(kOwnFailure);
      }
      const bool others_may_start =
          contains(plan_.command[0], kPlaceholder) && db::is_sweep(folder_);
      if (i == 0 && !others_may_start && !path_exists(folder_ + "/" + runs[0].folder)) {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }
  // Of the runs so far, in their order.
  [[nodiscard]] const std::vector<int>& statuses() const { return statuses_; }

 private:
  launch::Outcome record(const db::SweepPlan::Run& run) {
    request_.command = with_workers(plan_.command, run.workers);
    request_.run_folder = folder_ + "/" + run.folder;
    launch::Outcome outcome = launch::record(request_);
    if (outcome.interruption != 0) {
      interruption = outcome.interruption;
      const File marker(request_.run_folder + "/" + db::kInterruptedMarker, O_WRONLY | O_CREAT);
    }
    return outcome;
  }

  db::SweepPlan plan_;
  launch::Request request_;
  bool quiet_;
  std::string folder_;
  std::vector<int> statuses_;
};

}  // namespace

int sweep_verb(const Strings& words) {
  const std::string example = "perfwrap sweep --workers 1,2,4 -- srun -n {workers} ./simulate";
  Parser parser({
      "perfwrap sweep",
      "Records a command once for each number of workers, which replaces {workers}, and prints "
      "how it scales.",
      {"perfwrap sweep --workers LIST [OPTIONS] [--] COMMAND..."},
      {example, "perfwrap sweep --workers 4,8 --repeat 3 python train.py --envs {workers}"},
  });
  SweepOptions options;
  Output output;
  parser.option("--workers", "LIST", options.workers, "such as 1,2,4,6,12", true);
  parser.option("--repeat", "N", options.repeats, "runs for each number");
  add_all_formats(parser, output);
  parser.flag("-q,--quiet", options.quiet, "show no progress");
  add_recording_options(parser, options.request);
  if (!parser.parse(words, options.request.command)) return 0;
  check_recording_options(options.request, example);

  Runner runner(options, output);
  if (!runner.run_all()) return runner.statuses()[0];
  const compare::Sweep result = load_sweep(runner.folder(), output);
  if (!options.quiet) say("\n");
  print_sweep(result, output);
  fflush(stdout);
  if (!options.quiet)
    say(fmt::format("\nSaved in {0}.\nNext: perfwrap report {0} --format html > sweep.html\n",
                    render::shell_word(runner.folder())));
  if (interruption != 0) launch::end_by(interruption);
  for (size_t i = 0; i < runner.statuses().size(); ++i) {
    if (!result.runs[i].problem.empty())
      return runner.statuses()[i] != 0 ? runner.statuses()[i] : kOwnFailure;
  }
  return 0;
}

}  // namespace perfwrap::cli
