// sbatch returns at once and the job runs later, so perfwrap belongs inside the batch script.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "cli/verbs.h"

namespace perfwrap::cli {
namespace {

std::optional<std::string> advice_for_script(const std::string& path) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > kLargestScriptBytes || error) return std::nullopt;
  const std::string script = read_file(path).value_or("");
  int number = 0;
  for (const std::string_view whole : lines_of(script)) {
    const std::string_view line = trim(whole);
    ++number;
    const std::string_view program = base_name(line.substr(0, line.find_first_of(" \t")));
    if (!line.starts_with('#') &&
        (program == "srun" || program == "mpirun" || program == "mpiexec")) {
      std::string shown(line);
      std::ranges::replace(shown, '\t', ' ');
      return fmt::format("In {}, make line {}:\n  perfwrap {}", shell_quote(path), number,
                         printable(shown));
    }
  }
  return std::nullopt;
}

}  // namespace

void advise_on_sbatch(const Strings& command) {
  std::optional<std::string> advice;
  for (size_t i = 1; i < command.size() && !advice; ++i) advice = advice_for_script(command[i]);
  throw Error("nothing was submitted: perfwrap goes inside the batch script.\n" +
              advice.value_or(
                  "Put it before the line that does the work, as in:\n  perfwrap srun ./program") +
              "\nThen submit as usual: " + shell_command(command));
}

}  // namespace perfwrap::cli
