#include "catalog/programs.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace perfwrap::catalog {
namespace {

struct KnownLauncher {
  std::string_view executable;
  Launcher launcher;
  bool daemon = false, is_parent_of_tasks = false;
};

// By the executable, because every MPI installs its own under the name "mpirun". The last three
// run before the job does, and so are never recorded.
constexpr auto kLaunchers = std::to_array<KnownLauncher>({
    {"srun", Launcher::Srun},
    {"orterun", Launcher::OpenMpi4, false, true},
    {"orted", Launcher::OpenMpi4, true, true},
    {"prterun", Launcher::OpenMpi5, false, true},
    {"prte", Launcher::OpenMpi5, false, true},
    {"prted", Launcher::OpenMpi5, true, true},
    {"mpiexec.hydra", Launcher::Hydra},
    {"hydra_pmi_proxy", Launcher::Hydra, true, true},
    {"hydra_bstrap_proxy", Launcher::Hydra, true},
    {"mpirun", Launcher::Other},
    {"mpiexec", Launcher::Other},
    {"salloc", Launcher::Other},
    {"ssh", Launcher::Other},
    {"perfwrap", Launcher::Other},
    {"perfwrap-agent", Launcher::Other},
    {"slurmstepd", Launcher::Other, true, true},
    {"slurmstepd-wlm", Launcher::Other, true, true},
    {"flux-shell", Launcher::Other, true, true},
});

KnownLauncher find_launcher(std::string_view executable) {
  const auto* found =
      std::ranges::find(kLaunchers, base_name(executable), &KnownLauncher::executable);
  return found != kLaunchers.end() ? *found : KnownLauncher{"", Launcher::None};
}

}  // namespace

Launcher launcher_of(const spool::Program& program) {
  return find_launcher(program.executable).launcher;
}

bool is_launcher_daemon(const spool::Program& program) {
  return find_launcher(program.executable).daemon;
}

bool is_parent_of_tasks(std::string_view executable) {
  return find_launcher(executable).is_parent_of_tasks;
}

bool starts_ranks(std::string_view word) {
  const std::string_view name = base_name(word);
  return is_listed(" mpirun mpiexec srun prterun torchrun ", name.substr(0, name.find('.')));
}

std::string_view typed_name_of(std::string_view launcher) {
  return base_name(launcher) == "prterun" ? "mpirun" : launcher;
}

bool is_binding_tool(std::string_view name) {
  return is_listed(" taskset numactl hwloc-bind ", name);
}

bool is_frameworks_daemon(const spool::Program& program) {
  constexpr std::string_view kRaysScripts =
      " monitor.py log_monitor.py agent.py main.py dashboard.py ";
  const auto is_script = [&](const std::string& word) {
    // `ray start --block` stays to watch over the others.
    return word.ends_with("/bin/ray") ||
           (contains(word, "-packages/ray/") && is_listed(kRaysScripts, base_name(word)));
  };
  return is_listed(" raylet gcs_server ", base_name(program.executable)) ||
         (is_python(program) && std::ranges::any_of(program.arguments, is_script));
}

bool is_shell(const spool::Program& program) {
  return is_listed(" sh bash dash zsh tcsh ", base_name(program.executable));
}

bool is_remote_shell(const spool::Program& program) {
  const Strings& words = program.arguments;
  // A site's wrapper is a script, whose name follows its shell's.
  return base_name(words.empty() ? program.executable : words[0]) == "ssh" ||
         (is_shell(program) && words.size() > 1 && base_name(words[1]) == "ssh");
}

bool calls_it_client(const spool::Program& program) {
  const std::string_view name = base_name(program.executable);
  return name.starts_with("MATLAB") || name.starts_with("octave");
}

bool is_matlab_worker(const spool::Program& program) {
  return std::ranges::count(program.arguments, "-dmlworker") > 0;
}

bool is_python(const spool::Program& program) {
  return base_name(program.executable).starts_with("python");
}

bool is_interpreter(const spool::Program& program) {
  return is_python(program) || base_name(program.executable).starts_with("octave");
}

}  // namespace perfwrap::catalog
