#include "preload/launch/launch.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <optional>

#include "base/clock.h"
#include "base/error.h"
#include "preload/launch/child.h"
#include "preload/launch/local_agent.h"
#include "preload/launch/recording.h"
#include "preload/launch/signal_relay.h"
#include "schemas/environment.h"

namespace perfwrap::launch {
namespace {

constexpr const char* kShim = "libperfwrap.so";

// If the ranks turn out to belong to another MPI than their mpiexec, the fix names the right one.
Strings launchers_on_path() {
  Strings found;
  const std::string path = find_setting(Environment::current().entries(), "PATH").value_or("");
  for (const std::string_view folder : split(path, ':')) {
    for (const char* name : {"mpiexec", "mpiexec.openmpi", "mpiexec.mpich"}) {
      const auto file = std::filesystem::path(folder) / name;
      std::error_code error;
      const auto target = std::filesystem::canonical(file, error);
      if (!error) found.insert(found.end(), {file, target});
    }
  }
  return found;
}

spool::Launch describe(const Request& request) {
  const std::string directory =
      request.directory.empty() ? read_link("/proc/self/cwd") : request.directory;
  spool::Launch launch =
      describe_command(request.command, directory, Environment::current().entries(), 0);
  launch.max_size_bytes = request.max_size_bytes;
  launch.library_folder = std::filesystem::path(installed_path(kShim)).parent_path();
  if (base_name(request.command[0]).starts_with("mpi")) launch.launchers = launchers_on_path();
  return launch;
}

}  // namespace

Outcome record(const Request& request) {
  const std::string shim = installed_file(kShim);
  if (!request.counters.empty()) check_counters(request.counters);
  SignalRelay signals;
  RunFolder folder(request.run_folder);
  const std::string run_id = random_id();
  const Environment agent_environment = recording_environment(request, folder, run_id);
  Environment environment = agent_environment;
  add_preload(environment, for_any_loader(shim));
  if (!request.directory.empty()) environment.set("PWD", request.directory);

  std::optional<LocalAgent> agent(std::in_place, run_id, agent_environment);
  spool::Launch launch = folder.keep_private(describe(request), run_id);
  Sentinels sentinels;
  const int64_t start_ns = now_ns();
  launch.start_epoch_ns = now_ns(CLOCK_REALTIME);
  // The job may well be meant to run under a tiny ulimit -f.
  if (!folder.write(launch) && errno != EFBIG) folder.throw_unwritable(errno);
  const Started command = start(request.command, environment.entries(), [&] {
    agent->announce_command(reads_memory(request.stacks));
    SignalRelay::restore();
    if (request.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!request.directory.empty() && chdir(request.directory.c_str()) != 0) _exit(kCannotRun);
  });
  if (command.pid < 0) {
    return {.exit_status = command.error == ENOENT ? kNotFound : kCannotRun,
            .problem = "cannot run " + shell_quote(request.command[0]) + ": " +
                       (command.error == ENOENT ? "no such command" : strerror(command.error))};
  }
  folder.keep();
  if (request.is_only_command) release_inherited_files();

  const siginfo_t ended = signals.wait_for(command.pid, sentinels);
  const int64_t wall_ns = now_ns() - start_ns;
  Outcome outcome{.run_folder = folder.name(), .problem = agent->problem()};
  outcome.signal = ended.si_code == CLD_EXITED ? 0 : ended.si_status;
  outcome.exit_status = outcome.signal != 0 ? kSignalBase + outcome.signal : ended.si_status;
  const int error = folder.end({wall_ns, outcome.exit_status, outcome.signal});
  outcome.has_stalled = error == ETIMEDOUT;
  if (error != 0)
    outcome.problem = "cannot write in " + printable(folder.name()) + ": " +
                      (outcome.has_stalled ? "its disk does not answer" : strerror(error));
  if (outcome.has_stalled) agent->stop_waiting();
  agent.reset();
  waitpid(command.pid, nullptr, 0);
  if (!outcome.has_stalled) folder.wait_for_agents();
  outcome.interruption = signals.interruption();
  return outcome;
}

bool run_apart(const std::function<void()>& work) {
  SignalRelay signals;
  const pid_t child = fork();
  if (child > 0) return signals.outlive(child);
  work();
  if (child == 0) _exit(0);
  return true;
}

void end_by(int signal) {
  fflush(nullptr);
  const rlimit no_core{};  // ours would overwrite the command's
  setrlimit(RLIMIT_CORE, &no_core);
  ::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(kSignalBase + signal);
}

void end_like(const Outcome& outcome) {
  if (outcome.signal != 0) end_by(outcome.signal);
  fflush(nullptr);
  _exit(outcome.exit_status);
}

}  // namespace perfwrap::launch
