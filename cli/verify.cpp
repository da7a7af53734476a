#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/rerun.h"
#include "cli/verbs.h"
#include "preload/launch/run_folder.h"
#include "report/render/json.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

namespace perfwrap::cli {
namespace {

struct VerifyOptions {
  std::string run, against, new_folder;
  std::string finding = "1";
  bool yes = false;
};

void print_result(const compare::Verification& verification, const Output& output) {
  fmt::print("{}", output.format == "json" ? render::verification_json(verification)
                                           : render::verification_text(verification));
}

int try_fix(const VerifyOptions& options, const Output& output, const db::Report& before,
            const Fix& fix, compare::Verification verification) {
  const Rerun rerun(before.run, fix);
  verification.command_line = rerun.line();
  std::string proposal =
      render::proposal_text(verification) + "\n" + render::shell_lines(4, rerun.line()) + "\n";
  for (const std::string& warning : rerun.warnings()) proposal += render::paragraph("", warning);
  say(proposal);
  if (!options.yes && !user_agrees("Run it? [y/N] "))
    throw Error("nothing was run; answer y, or give --yes");

  const launch::Outcome outcome =
      rerun.record({.run_folder = options.new_folder, .output_to_stderr = output.format != "text"});
  if (!outcome.problem.empty()) say("perfwrap: " + outcome.problem + "\n");
  if (outcome.run_folder.empty()) return outcome.exit_status;
  if (outcome.has_stalled) launch::end_like(outcome);
  const std::string folder = render::shell_word(outcome.run_folder);
  if (outcome.interruption != 0) {
    say("perfwrap: interrupted, so no gain was measured; the run is saved in " + folder + "\n");
    launch::end_by(outcome.interruption);
  }
  verification.warnings.insert(verification.warnings.end(), rerun.warnings().begin(),
                               rerun.warnings().end());
  compare::measure(verification, before, load_report(outcome.run_folder, {}), outcome.run_folder);
  say("\n");
  print_result(verification, output);
  say(fmt::format("\nSaved in {0}.\nNext: perfwrap {1} {0}{2}\n", folder,
                  verification.predicted ? "compare" : "report",
                  verification.predicted ? " " + render::shell_word(options.run) : ""));
  return verification.measured ? 0 : outcome.exit_status;
}

}  // namespace

int verify_verb(const Strings& words) {
  Parser parser({
      "perfwrap verify",
      "Shows a finding's fix as a command, asks, runs it, and prints the predicted and the "
      "measured gain.",
      {"perfwrap verify RUN [OPTIONS]"},
      {"perfwrap verify slow", "perfwrap verify slow --yes -o fixed",
       "perfwrap verify slow --against fixed"},
  });
  VerifyOptions options;
  Output output;
  add_run(parser, options.run);
  parser.flag("-y,--yes", options.yes, "do not ask; only for a recording that you trust");
  parser.option("--finding", "N", options.finding, "its number in the report");
  add_new_folder(parser, options.new_folder);
  parser.option("--against", "RUN", options.against,
                "run nothing, and measure this run that has the fix");
  add_text_or_json(parser, output);
  if (!parser.parse(words)) return 0;

  if (!options.against.empty() && !options.new_folder.empty())
    throw Error("--against runs nothing, so it takes no --output");
  const int64_t position = parse_count("--finding", options.finding);
  if (path_exists(options.new_folder)) launch::refuse_existing(options.new_folder);
  const db::Report before = load_report(options.run, {});
  const bool by_hand = !options.against.empty();
  compare::Verification verification = compare::predict(before, position, by_hand);
  if (by_hand) {
    compare::measure(verification, before, load_report(options.against, {}), options.against);
  } else if (verification.finding && verification.finding->fix.is_runnable()) {
    return try_fix(options, output, before, verification.finding->fix, verification);
  }
  print_result(verification, output);
  return 0;
}

}  // namespace perfwrap::cli
