#include "catalog/programs.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace perfwrap::catalog {
namespace {

struct KnownLauncher {
  std::string_view executable;
  Launcher launcher;
  bool daemon;
};

// By the executable, because every MPI installs its own under the name "mpirun".
constexpr std::array<KnownLauncher, 15> kLaunchers = {{
    {"srun", Launcher::Srun, false},
    {"orterun", Launcher::OpenMpi4, false},
    {"orted", Launcher::OpenMpi4, true},
    {"prterun", Launcher::OpenMpi5, false},
    {"prte", Launcher::OpenMpi5, false},
    {"prted", Launcher::OpenMpi5, true},
    {"mpiexec.hydra", Launcher::Hydra, false},
    {"hydra_pmi_proxy", Launcher::Hydra, true},
    {"hydra_bstrap_proxy", Launcher::Hydra, true},
    {"mpirun", Launcher::Other, false},
    {"mpiexec", Launcher::Other, false},
    {"salloc", Launcher::Other, false},
    {"ssh", Launcher::Other, false},
    {"perfwrap", Launcher::Other, false},
    {"perfwrap-agent", Launcher::Other, false},
}};

KnownLauncher find_launcher(const spool::Program& program) {
  const auto* found =
      std::ranges::find(kLaunchers, base_name(program.executable), &KnownLauncher::executable);
  return found != kLaunchers.end() ? *found : KnownLauncher{"", Launcher::None, false};
}

}  // namespace

Launcher launcher_of(const spool::Program& program) {
  return find_launcher(program).launcher;
}

bool is_launcher_daemon(const spool::Program& program) {
  return find_launcher(program).daemon;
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
