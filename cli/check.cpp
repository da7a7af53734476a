#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "analyzer/ingest/ingest.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "check/node.h"
#include "check/output.h"
#include "check/script.h"
#include "cli/gather.h"
#include "cli/options.h"
#include "cli/scratch_folder.h"
#include "cli/verbs.h"
#include "preload/launch/attach.h"
#include "preload/launch/child.h"
#include "preload/launch/environment.h"
#include "report/render/terminal.h"

namespace perfwrap::cli {
namespace {

namespace fs = std::filesystem;

check::Result check_this_node() {
  // The recorder tries counters and samples only on a thread that it has seen busy.
  constexpr int64_t kBusyNs = 150 * kMillisecond;
  const ScratchFolder scratch = temporary_folder();
  const std::string folder = scratch.file("run");
  launch::attach({.run_folder = folder}, getpid(), [&] {
    for (const int64_t end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + kBusyNs;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
    }
  });
  return check::check_node(
      ingest::read_recording(folder),
      parse_integer(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("")).value_or(0));
}

// With a configuration of its own, since without one srun would look for a controller.
std::string slurm_version() {
  const ScratchFolder scratch = temporary_folder();
  const File answer(scratch.file("answer"), O_WRONLY | O_CREAT);
  if (!answer || !File(scratch.file("conf"), O_WRONLY | O_CREAT)
                      .write("ClusterName=none\nSlurmctldHost=localhost\n"))
    return "";
  launch::Environment environment = launch::Environment::current();
  environment.set("SLURM_CONF", scratch.file("conf"));
  const launch::Started srun = launch::start({"srun", "--version"}, environment.entries(), [&] {
    dup2(answer.fd(), STDOUT_FILENO);
    dup2(answer.fd(), STDERR_FILENO);
  });
  if (srun.pid < 0) return "";
  if (!launch::wait_with_deadline(srun.pid, 5 * kSecond)) {
    kill(srun.pid, SIGKILL);
    waitpid(srun.pid, nullptr, 0);
  }
  const std::string text = read_file(scratch.file("answer")).value_or("");
  const std::vector<std::string_view> words = split(trim(text), ' ');
  return words.size() == 2 && words[0].starts_with("slurm") ? std::string(words[1]) : "";
}

catalog::Launcher mpirun_on_path() {
  const char* path = getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    std::error_code error;
    const fs::path file = fs::canonical(fs::path(folder) / "mpirun", error);
    if (error) continue;
    // Open MPI 5's is a program of that name, which starts prterun.
    const catalog::Launcher launcher = catalog::launcher_of({.executable = file});
    return launcher == catalog::Launcher::Other && path_exists(file.parent_path() / "prterun")
               ? catalog::Launcher::OpenMpi5
               : launcher;
  }
  return catalog::Launcher::None;
}

check::Result check_file(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error))
    throw Error(shell_quote(path) + " is a folder; name a batch script");
  // It may be a pipe, so its size tells nothing.
  const File file(path, O_RDONLY);
  std::string text(kLargestScriptBytes + 1, '\0');
  size_t size = 0;
  ssize_t count = file ? 1 : -1;
  while (count > 0 && (count = read(file.fd(), text.data() + size, text.size() - size)) > 0)
    size += count;
  if (count < 0) throw Error(fmt::format("cannot read {}: {}", shell_quote(path), strerror(errno)));
  if (size > kLargestScriptBytes)
    throw Error(shell_quote(path) + " is too large for a batch script");
  text.resize(size);
  return check::check_script(text, path,
                             {contains(text, "srun") ? slurm_version() : "", mpirun_on_path()});
}

}  // namespace

int check_verb(const Strings& words) {
  Parser parser({
      "perfwrap check",
      "Checks this node or, without running it, a batch script. Ends with 1 on an error.",
      {"perfwrap check [SCRIPT] [OPTIONS]"},
      {"perfwrap check", "srun perfwrap check", "perfwrap check job.sh && sbatch job.sh"},
  });
  std::string script;
  Output output;
  parser.argument("SCRIPT", script, "as you would give it to sbatch", false);
  add_text_or_json(parser, output);
  if (!parser.parse(words)) return 0;

  if (is_spare_task()) return 0;
  const std::optional<check::Result> result =
      script.empty() ? gather(check_this_node()) : check_file(script);
  if (!result) return 0;
  fmt::print("{}", output.format == "json"
                       ? render::check_json(*result)
                       : render::check_text(*result, render::wants_colour(stdout)));
  return result->errors() > 0 ? 1 : 0;
}

}  // namespace perfwrap::cli
