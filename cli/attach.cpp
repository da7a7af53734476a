#include "preload/launch/attach.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/figures.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/verbs.h"

namespace perfwrap::cli {

int attach_verb(const Strings& words) {
  Parser parser({
      "perfwrap attach",
      "Watches a running process and its descendants from outside, without stopping them, and "
      "prints the verdict.",
      {"perfwrap attach PID [OPTIONS]"},
      {"perfwrap attach 4711", "srun --jobid 815 --overlap perfwrap attach 4711 --seconds 60"},
  });
  struct {
    std::string pid, seconds = "10", folder, stacks = "all";
  } options;
  Output output;
  parser.argument("PID", options.pid, "of the job's topmost process on this node");
  parser.option("--seconds", "N", options.seconds, "how long to watch; Ctrl+C ends it sooner");
  add_stacks(parser, options.stacks);
  add_new_folder(parser, options.folder);
  add_text_or_json(parser, output);
  if (!parser.parse(words)) return 0;

  constexpr double kMostSeconds = 1e7;
  const auto pid = parse_integer(options.pid);
  if (!pid || *pid < 1 || *pid > INT32_MAX)
    throw Error("PID must be a process's number, as ps shows it, and not " +
                shell_quote(options.pid));
  const auto seconds = positive_number(options.seconds);
  if (!seconds || *seconds > kMostSeconds)
    throw Error("--seconds needs a positive number, not " + shell_quote(options.seconds));
  const auto process = static_cast<int>(*pid);
  const std::string folder = launch::attach(
      {.run_folder = options.folder, .counters = "none", .stacks = options.stacks, .waits = "none"},
      process, [&] {
        say(fmt::format("perfwrap: watching process {} for {}.\n", process,
                        duration_text(*seconds)));
        launch::wait_out(process, *seconds);
      });
  print_report(load_report(folder, output), output);
  say(fmt::format("Saved in {}.\n", shell_quote(folder)));
  return 0;
}

}  // namespace perfwrap::cli
