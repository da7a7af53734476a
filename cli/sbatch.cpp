// `perfwrap sbatch job.sh` submits the script as it is, with a request to record it.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "catalog/slurm_line.h"
#include "check/batch_script.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "preload/launch/child.h"
#include "preload/launch/deferred.h"
#include "preload/launch/local_agent.h"
#include "preload/launch/run_folder.h"
#include "report/render/terminal.h"
#include "schemas/environment.h"

namespace perfwrap::cli {
namespace {

// The script's text. One that comes on the standard input is put back there for sbatch.
std::string read_script(const Strings& command, const catalog::SlurmLine& line) {
  if (line.find("wrap") != nullptr) return "";
  // The options of a heterogeneous job's further parts come before the script.
  for (size_t at = line.program_at; at < command.size(); ++at) {
    std::error_code error;
    if (std::filesystem::file_size(command[at], error) <= kLargestScriptBytes && !error)
      return read_file(command[at]).value_or("");
    if (command[line.program_at] != ":") return "";
  }
  if (std::ranges::any_of(std::array{"help", "usage", "version"},
                          [&](const char* name) { return line.find(name) != nullptr; }))
    return "";
  std::string text;
  std::array<char, 1 << 16> chunk{};
  for (ssize_t size = 0; (size = read(STDIN_FILENO, chunk.data(), chunk.size())) > 0;)
    text.append(chunk.data(), size);
  const File copy(memfd_create("script", MFD_CLOEXEC));
  if (!copy.write(text) || lseek(copy.fd(), 0, SEEK_SET) != 0 || dup2(copy.fd(), STDIN_FILENO) < 0)
    throw Error(std::string("cannot pass the script on to sbatch: ") + strerror(errno));
  return text;
}

// What --export says: on the command line, or else in the environment, or else in the script.
std::string exports_of(const Strings& command, const catalog::SlurmLine& line) {
  const catalog::SlurmLine directives(
      catalog::kSbatch, check::read_batch_script(read_script(command, line), "").options);
  const auto given = [](const catalog::SlurmLine& in) {
    return in.find("export") != nullptr ? in.find("export")->value : std::nullopt;
  };
  const char* variable = getenv("SBATCH_EXPORT");
  std::string list =
      given(line).value_or(variable != nullptr ? variable : given(directives).value_or("ALL"));
  if (lower_case(list) == "nil" || line.find("export-file") != nullptr ||
      directives.find("export-file") != nullptr) {
    throw Error(
        "nothing was submitted: perfwrap cannot get past --export=NIL or --export-file. Make the "
        "script's first line: #!/usr/bin/env -S " +
        shell_quote(read_link("/proc/self/exe")) + " bash");
  }
  return list;
}

// The list, with the variables that start the recording. sbatch gets them too: its own beat the
// list's under ALL, and only they may hold a comma.
std::string with_deferred(const std::string& list, const launch::Request& request,
                          launch::Environment& of_sbatch) {
  const Strings own = launch::Environment::current().entries();
  Strings exported;
  for (const std::string_view item : split(list, ',')) {
    const auto value = find_setting(own, item);
    if (lower_case(item) == "all") exported.insert(exported.end(), own.begin(), own.end());
    if (contains(item, "=")) exported.emplace(exported.begin(), item);
    if (value) exported.push_back(fmt::format("{}={}", item, *value));
  }
  launch::Environment after(exported);
  launch::defer(after, request, false);
  Strings items = lower_case(list) == "none" ? Strings() : Strings{list};
  for (const std::string& entry : after.entries()) {
    if (std::ranges::count(exported, entry) > 0) continue;
    const std::string name = entry.substr(0, entry.find('='));
    of_sbatch.set(name, entry.substr(name.size() + 1));
    items.push_back(name);
  }
  return join(items, ",");
}

// While the user is still there to choose another.
std::string checked_folder(const std::string& name) {
  if (name.empty()) return "";
  rmdir(launch::make_folder(name, "").c_str());
  return std::filesystem::absolute(name);
}

}  // namespace

int submit(launch::Request request) {
  Strings command = request.command;
  const std::string name = request.run_folder;
  request.run_folder = checked_folder(name);
  if (!request.counters.empty()) launch::check_counters(request.counters);
  const catalog::SlurmLine line(catalog::kSbatch, command);
  const std::string exports = exports_of(command, line);
  launch::Environment environment = launch::Environment::current();
  environment.unset(kIdVariable);
  if (lower_case(exports) == "all") {
    launch::defer(environment, request, false);
  } else {
    command.insert(command.begin() + static_cast<ptrdiff_t>(line.options_end),
                   "--export=" + with_deferred(exports, request, environment));
    // sbatch would tell the job's steps the longer list.
    if (getenv("SLURM_EXPORT_ENV") == nullptr) environment.set("SLURM_EXPORT_ENV", exports);
  }
  signal(SIGCHLD, SIG_DFL);
  const launch::Started sbatch =
      launch::start(command, environment.entries(), [] { prctl(PR_SET_PDEATHSIG, SIGTERM); });
  if (sbatch.pid < 0) {
    say(fmt::format("perfwrap: cannot run {}: {}\n", shell_quote(command[0]),
                    strerror(sbatch.error)));
    return sbatch.error == ENOENT ? kNotFound : kCannotRun;
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(sbatch.pid, &status, 0));
  if (WIFSIGNALED(status)) launch::end_by(WTERMSIG(status));
  const bool has_job = std::ranges::none_of(std::array{"help", "usage", "version", "test-only"},
                                            [&](auto* each) { return line.find(each) != nullptr; });
  if (!request.is_quiet && has_job && (status == 0 || (!name.empty() && path_exists(name)))) {
    say(fmt::format(
        "perfwrap: the verdict comes at the end of the job's log.\nNext: perfwrap report {}\n",
        name.empty() ? "perfwrap-JOBID" : render::shell_word(name)));
  }
  return WEXITSTATUS(status);
}

}  // namespace perfwrap::cli
