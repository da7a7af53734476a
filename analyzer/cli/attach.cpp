#include "preload/launch/attach.h"

#include <fmt/core.h>

#include "analyzer/cli/numbers.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/model/words.h"
#include "common/error.h"

namespace perfwrap::cli {

int attach(const AttachOptions& options, const Output& output) {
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
      {.run_folder = options.folder, .counters = "none", .stacks = "none"}, process, [&] {
        say(fmt::format("perfwrap: watching process {} for {}.\n", process,
                        duration_text(*seconds)));
        launch::wait_out(process, *seconds);
      });
  report(folder, output);
  fflush(stdout);
  say(fmt::format("Saved in {}.\n", shell_quote(folder)));
  return 0;
}

}  // namespace perfwrap::cli
