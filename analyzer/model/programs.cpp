#include "analyzer/model/programs.h"

#include <algorithm>
#include <array>

namespace perfwrap::model {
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

const KnownLauncher* find_launcher(const spool::Program& program) {
  const auto* found = std::find_if(kLaunchers.begin(), kLaunchers.end(), [&](const auto& known) {
    return known.executable == base_name(program.executable);
  });
  return found != kLaunchers.end() ? found : nullptr;
}

constexpr std::array<Runtime, 8> kRuntimes = {{
    {"openblas", "OpenBLAS", "OPENBLAS_NUM_THREADS", false},
    {"libmkl", "MKL", "MKL_NUM_THREADS", false},
    {"libblis", "BLIS", "BLIS_NUM_THREADS", false},
    {"libgomp", "GNU OpenMP", "OMP_NUM_THREADS", true},
    {"libiomp", "Intel OpenMP", "OMP_NUM_THREADS", true},
    {"libomp.", "LLVM OpenMP", "OMP_NUM_THREADS", true},
    {"libomp-", "LLVM OpenMP", "OMP_NUM_THREADS", true},
    {"libtorch", "PyTorch", "OMP_NUM_THREADS", false},
}};

}  // namespace

Launcher launcher_of(const spool::Program& program) {
  const KnownLauncher* known = find_launcher(program);
  return known != nullptr ? known->launcher : Launcher::None;
}

bool is_launcher_daemon(const spool::Program& program) {
  const KnownLauncher* known = find_launcher(program);
  return known != nullptr && known->daemon;
}

bool is_user_launcher(const Process& process) {
  const Launcher launcher = launcher_of(process.program());
  return launcher != Launcher::None && launcher != Launcher::Other && !process.forked_only &&
         !is_launcher_daemon(process.program());
}

bool is_shell(const spool::Program& program) {
  const std::string_view name = base_name(program.executable);
  return name == "sh" || name == "bash" || name == "dash" || name == "zsh" || name == "tcsh";
}

bool is_matlab_worker(const spool::Program& program) {
  return std::find(program.arguments.begin(), program.arguments.end(), "-dmlworker") !=
         program.arguments.end();
}

bool is_python(const spool::Program& program) {
  return base_name(program.executable).starts_with("python");
}

bool is_octave(const spool::Program& program) {
  return base_name(program.executable).starts_with("octave");
}

std::optional<Runtime> runtime_in(std::string_view library_file) {
  for (const Runtime& runtime : kRuntimes) {
    if (contains(library_file, runtime.file_part)) return runtime;
  }
  return std::nullopt;
}

std::optional<Runtime> runtime_of(const Thread& thread) {
  const auto runtime = runtime_in(thread.start_library);
  return runtime ? runtime : runtime_in(thread.library);
}

}  // namespace perfwrap::model
