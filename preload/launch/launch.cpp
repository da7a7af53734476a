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
#include "preload/launch/task_folder.h"
#include "schemas/environment.h"

namespace perfwrap::launch {
namespace {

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

// Intel MPI must be told this file before srun can start its ranks.
std::string pmi_library_beside_srun() {
  const std::string path = find_setting(Environment::current().entries(), "PATH").value_or("");
  for (const std::string_view folder : split(path, ':')) {
    std::error_code error;
    const auto srun = std::filesystem::canonical(std::filesystem::path(folder) / "srun", error);
    if (error) continue;
    for (const char* place : {"lib64", "lib", "lib64/slurm", "lib/slurm", "lib/x86_64-linux-gnu",
                              "lib/aarch64-linux-gnu"}) {
      const auto library = srun.parent_path().parent_path() / place / "libpmi2.so.0";
      if (path_exists(library)) return library;
    }
    break;
  }
  return "";
}

spool::Launch describe(const Request& request) {
  const std::string directory =
      request.directory.empty() ? read_link("/proc/self/cwd") : request.directory;
  spool::Launch launch =
      describe_command(request.command, directory, Environment::current().entries(), 0);
  launch.max_size_bytes = request.max_size_bytes;
  launch.library_folder = std::filesystem::path(installed_path(kShim)).parent_path();
  if (base_name(request.command[0]).starts_with("mpi")) launch.launchers = launchers_on_path();
  if (base_name(request.command[0]) == "srun" || getenv("SLURM_JOB_ID") != nullptr)
    launch.pmi_library = pmi_library_beside_srun();
  return launch;
}

Started start_command(const Request& request, Environment environment, const LocalAgent& agent) {
  if (!request.directory.empty()) environment.set("PWD", request.directory);
  const Started command = start(request.command, environment.entries(), [&] {
    agent.announce_command(reads_memory(request.stacks));
    SignalRelay::restore();
    if (request.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!request.directory.empty() && chdir(request.directory.c_str()) != 0) _exit(kCannotRun);
  });
  if (command.pid > 0 && request.is_only_command) release_inherited_files();
  return command;
}

Outcome not_started(const Strings& command, int error) {
  return {.exit_status = error == ENOENT ? kNotFound : kCannotRun,
          .problem = "cannot run " + shell_quote(command[0]) + ": " +
                     (error == ENOENT ? "no such command" : strerror(error))};
}

Outcome outcome_of(const siginfo_t& ended, const RunFolder& folder, const LocalAgent& agent) {
  Outcome outcome{.run_folder = folder.name(), .problem = agent.problem()};
  outcome.signal = ended.si_code == CLD_EXITED ? 0 : ended.si_status;
  outcome.exit_status = outcome.signal != 0 ? kSignalBase + outcome.signal : ended.si_status;
  return outcome;
}

void note_write_error(Outcome& outcome, int error) {
  outcome.has_stalled = error == ETIMEDOUT;
  if (error != 0)
    outcome.problem = "cannot write in " + printable(outcome.run_folder) + ": " +
                      (outcome.has_stalled ? "its disk does not answer" : strerror(error));
}

}  // namespace

Outcome record(const Request& request) {
  const std::string shim = installed_file(kShim);
  if (!request.counters.empty()) check_counters(request.counters);
  SignalRelay signals;
  RunFolder folder(request.run_folder,
                   request.may_rename ? RunFolder::kRenameIfTaken : RunFolder::kRefuseIfTaken);
  const std::string run_id = random_id();
  const Environment agent_environment = recording_environment(request, folder, run_id);
  Environment environment = agent_environment;
  add_preload(environment, for_any_loader(shim));

  std::optional<LocalAgent> agent(std::in_place, run_id, agent_environment);
  spool::Launch launch = folder.keep_private(describe(request), run_id);
  Sentinels sentinels;
  const int64_t start_ns = now_ns();
  launch.start_epoch_ns = now_ns(CLOCK_REALTIME);
  // The job may well be meant to run under a tiny ulimit -f.
  if (!folder.write(launch) && errno != EFBIG) folder.throw_unwritable(errno);
  const Started command = start_command(request, environment, *agent);
  if (command.pid < 0) return not_started(request.command, command.error);
  folder.keep();

  const siginfo_t ended = signals.wait_for(command.pid, sentinels);
  const int64_t wall_ns = now_ns() - start_ns;
  Outcome outcome = outcome_of(ended, folder, *agent);
  note_write_error(outcome, folder.end({wall_ns, outcome.exit_status, outcome.signal}));
  if (outcome.has_stalled) agent->stop_waiting();
  agent.reset();
  waitpid(command.pid, nullptr, 0);
  if (!outcome.has_stalled) folder.wait_for_agents();
  outcome.interruption = signals.interruption();
  return outcome;
}

Outcome record_task(const Request& request, const catalog::Task& task) {
  const std::string shim = installed_file(kShim);
  if (!request.counters.empty()) check_counters(request.counters);
  SignalRelay signals;
  const TaskFolder shared(request.run_folder, task, [&] { return describe(request); });
  Environment environment =
      recording_environment(request, shared.folder(), shared.run_id(), shared.start_epoch_ns());
  const LocalAgent agent(shared.run_id(), environment, LocalAgent::kShared);
  add_preload(environment, for_any_loader(shim));
  Sentinels sentinels;
  const int64_t start_ns = now_ns();
  const Started command = start_command(request, environment, agent);
  Outcome outcome = command.pid < 0 ? not_started(request.command, command.error)
                                    : outcome_of(signals.wait_for(command.pid, sentinels),
                                                 shared.folder(), agent);
  const int64_t wall_ns = now_ns() - start_ns;
  // Slurm kills the agent once the node's last task has ended.
  agent.await_sample();
  if (command.pid > 0) waitpid(command.pid, nullptr, 0);
  const int error = shared.leave({wall_ns, outcome.exit_status, outcome.signal});
  outcome.is_last = error != ENOTEMPTY;
  if (outcome.is_last && command.pid > 0) note_write_error(outcome, error);
  if (error == 0) shared.folder().wait_for_agents();
  outcome.interruption = signals.interruption();
  return outcome;
}

Outcome run_unrecorded(const Strings& command) {
  SignalRelay::restore();
  execvp(command[0].c_str(), pointers_to(command).data());
  return not_started(command, errno);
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
