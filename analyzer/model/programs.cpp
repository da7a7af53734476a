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

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return contains(text, part); });
}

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

NativeCode native_code_at(const Recording& recording, int index) {
  const Frame& frame = recording.frames[index];
  if (frame.module == kNone) return NativeCode::Work;
  const std::string_view library = base_name(recording.modules[frame.module].path);
  const std::string& function = frame.place.function;
  if (function.ends_with("sched_yield")) return NativeCode::Yield;
  if (const auto runtime = runtime_in(library)) {
    // An OpenMP runtime computes nothing itself. A BLAS library does.
    const bool waits = runtime->is_openmp || frame.follows_pause ||
                       function == "blas_thread_server" || function == "exec_blas_async_wait" ||
                       function == "bli_thrcomm_barrier";
    return waits              ? NativeCode::RuntimeWait
           : function.empty() ? NativeCode::Unreadable
                              : NativeCode::Work;
  }
  if (frame.follows_pause) return NativeCode::Pause;
  if (!mentions_any(library, {"libmpi.", "libmpich", "libopen-pal", "mca_", "libucp", "libuct",
                              "libucs", "libfabric"})) {
    return NativeCode::Work;
  }
  return contains(function, "progress") ? NativeCode::Pause : NativeCode::Mpi;
}

bool is_interpreter_file(std::string_view path) {
  return base_name(path).starts_with("python") || base_name(path).starts_with("libpython");
}

bool is_library_file(std::string_view file) {
  return file.starts_with("<frozen ") || mentions_any(file, {"/site-packages/", "/dist-packages/",
                                                             "/lib/python3", "/lib64/python3"});
}

bool is_support_file(std::string_view file) {
  return file == "<string>" || file.starts_with("<frozen ") ||
         (is_library_file(file) &&
          mentions_any(file, {"/collections/", "/contextlib.py", "/copyreg.py", "/enum.py",
                              "/weakref.py", "/_weakrefset.py"}));
}

bool is_plumbing_file(std::string_view file) {
  return is_library_file(file) &&
         mentions_any(file, {"/multiprocessing/", "/multiprocess/", "/concurrent/futures/",
                             "/joblib/", "/loky/", "/zmq/", "/queue.py", "/threading.py",
                             "/selectors.py", "/socket.py", "/subprocess.py", "pickle", "/dill/"});
}

}  // namespace perfwrap::model
