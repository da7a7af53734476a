#include "catalog/symbols.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/figures.h"
#include "catalog/devices.h"
#include "catalog/libraries.h"

namespace perfwrap::catalog {
namespace {

constexpr std::string_view kWellKnownFiles =
    " libevent libhwloc libnuma libucs libmvec libdl. librt. libstdc++ libc++ "
    "libgcc_s libgfortran libquadmath libifcore libimf libsvml libintlc libpython libmpi libpmix "
    "liblapack libscalapack libfftw libhdf5 libnetcdf libz. libcuda libcublas libcudnn libcufft "
    "libnccl libtbb libjemalloc libtcmalloc libboost libjvm. libjli. libjava. libperfwrap ";
constexpr std::string_view kPackageFolders = " /site-packages/ /dist-packages/ /lib/python3 ";
constexpr std::string_view kEnvironmentFolders = " conda mamba /envs/ /spack/ /.pixi/ ";
constexpr std::string_view kHeaderFolders = " /usr/include/ /include/c++/ /lib/gcc/ /lib/clang/ ";
constexpr std::string_view kNodesOwn = "node:";
// The variants among which the C library chooses for the processor.
constexpr std::string_view kVariants = " _avx _evex _sse _ssse _fma _erms _slow64 ";

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return plain ? plain.get() : name;
}

// gfortran's __solver_MOD_step, Intel's solver_mp_step_, and flang's _QMsolverPstep.
std::string fortran_name(const std::string& name) {
  const auto parted = [&](size_t start, std::string_view between, size_t end) {
    const size_t at = name.find(between, start);
    if (at == std::string::npos || at + between.size() >= end) return name;
    const size_t second = at + between.size();
    return name.substr(start, at - start) + "::" + name.substr(second, end - second);
  };
  if (name.starts_with("__")) return parted(2, "_MOD_", name.size());
  if (name.starts_with("_QM")) return parted(3, "P", name.size());
  return name.ends_with('_') && lower_case(name) == name ? parted(0, "_mp_", name.size() - 1)
                                                         : name;
}

// Cython puts its length before each module and class, and a number before a function that Python
// can call: __pyx_pw_4cupy_5_core_7ndarray_21__float__.
std::string cython_name(const std::string& name) {
  if (!name.starts_with("__pyx_pw_") && !name.starts_with("__pyx_pf_")) return name;
  std::string dotted;
  std::string_view rest = std::string_view(name).substr(strlen("__pyx_pw_"));
  while (true) {
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const auto length = static_cast<size_t>(parse_integer(rest.substr(0, digits)).value_or(0));
    rest.remove_prefix(digits);
    if (length == 0 || length + 1 >= rest.size() || rest[length] != '_' ||
        (!dotted.empty() && std::isdigit(static_cast<unsigned char>(rest[length + 1])) == 0))
      return dotted.append(rest);
    dotted.append(rest.substr(0, length)) += '.';
    rest.remove_prefix(length + 1);
  }
}

std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

// "step._omp_fn.0" is GCC's, "step.omp_outlined" clang's, and ".omp_outlined." that of clang before
// 17. Intel's is "step.DIR.OMP.PARALLEL.2".
SourceName source_name(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@'));  // its version
  const bool is_region =
      contains_any(symbol, " ._omp_fn. .omp_outlined .omp_task_entry .omp.reduction .DIR.OMP. ");
  // Go's names have dots of their own.
  if (is_region ||
      contains_any(symbol, " .cold .constprop. .isra. .part. .lto_priv. .llvm. .localalias "))
    symbol = symbol.substr(0, symbol.find('.'));
  return {fortran_name(cython_name(demangled(std::string(symbol)))), is_region};
}

bool passes_messages(std::string_view module, std::string_view function) {
  return contains_any(base_name(module), " libgrpc libgpr libzmq _raylet. cygrpc. MPI.cpython ") ||
         is_device_collectives_library(module) || function.starts_with("gloo::") ||
         function.starts_with("c10d::");
}

bool reads_descriptor(std::string_view function) {
  return is_listed(" read readv recv recvfrom recvmsg ", function);
}

bool is_c_library(std::string_view module) {
  return contains_any(module,
                      " /libc. /libc-2 /libm. /libm-2 /libpthread /ld-linux /ld-2. [vdso] ");
}

bool is_fortran_runtime(std::string_view module) {
  return contains_any(module, " /libgfortran /libifcore /libflang ");
}

std::string public_name(std::string_view module, const std::string& function) {
  if (!is_c_library(module) || !function.starts_with("__")) return function;
  std::string_view name = function;
  for (const std::string_view prefix : {"__GI_", "__libc_", "__ieee754_", "__new_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view variant : split(kVariants, ' '))
    name = name.substr(0, name.find(variant));
  if (name.size() == function.size()) return function;
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return std::string(name);
}

bool is_well_known_library(std::string_view module) {
  const std::string_view name = base_name(module);
  return !module.starts_with('/') || is_c_library(module) ||
         contains_any(module, kPackageFolders) || runtime_in(name) ||
         library_kind(module) != nullptr || is_mpi_library(module) ||
         std::ranges::any_of(split(kWellKnownFiles, ' '),
                             [&](std::string_view start) { return name.starts_with(start); });
}

bool belongs_to_program(std::string_view module, std::string_view executable,
                        std::string_view job_folder) {
  if (module == executable) return true;
  if (is_well_known_library(module)) return false;
  std::string_view prefix = folder_of(executable);
  if (prefix.ends_with("/bin/")) prefix = folder_of(prefix.substr(0, prefix.size() - 1));
  // A home folder also holds whole environments of packages.
  const auto lies_in = [&](std::string_view folder) {
    return folder.size() > 1 && module.starts_with(folder) &&
           !contains_any(module.substr(folder.size() - 1), kEnvironmentFolders);
  };
  return lies_in(prefix) || lies_in(std::string(job_folder) + "/");
}

bool is_borrowed_code(std::string_view function, std::string_view file) {
  const std::string name = without_parameters(std::string(function));
  // Names that start with two underscores are reserved for the implementation. Cython's are not.
  return contains_any(file, kHeaderFolders) || contains_any(file, kPackageFolders) ||
         name.starts_with("std::") || name == "_start" || is_device_runtimes_function(function) ||
         (name.starts_with("__") && !name.starts_with("__pyx"));
}

bool is_runtimes_generated_code(std::string_view function, std::string_view file) {
  return function.empty() || file == kNodesOwn || contains(file, "/node_modules/") ||
         contains_any(function, " Builtin: BytecodeHandler: Interpreter Stub _stub ") ||
         function.ends_with(" stub") || function.ends_with("_Java") || function.ends_with("Blob") ||
         function.ends_with(" adapters") ||
         contains_any(function.substr(0, function.find('(')), " java. java/ jdk. jdk/ sun. ");
}

bool is_perfwraps_library(std::string_view module) {
  return base_name(module).starts_with("libperfwrap");
}

bool enters_mpi(std::string_view function) {
  const std::string name = lower_case(function.substr(0, 16));
  return (name.starts_with("mpi_") || name.starts_with("pmpi_")) && !contains(name, "_wtime");
}

// "JS:*step /home/sim.js:12:3", "py::step:/home/sim.py", "double Sim.step(int)"
GeneratedFunction generated_function(std::string_view entry) {
  // The rest of these is the job's data.
  for (const std::string_view kind : {"RegExp", "Eval"}) {
    if (entry.starts_with(kind) && entry.find_first_of(":.") == kind.size())
      return {std::string(kind)};
  }
  // What follows a name of V8's may be a whole module's text, as a data: address.
  const bool is_v8s = is_listed(" JS Script Function LazyCompile InterpretedFunction ",
                                entry.substr(0, entry.find(':')));
  const size_t end = is_v8s ? entry.find(' ') : std::min(entry.find(" /"), entry.find(":/"));
  GeneratedFunction function{std::string(entry.substr(0, end))};
  if (is_v8s) {
    // It marks how far it has optimised a function.
    function.name.erase(0, function.name.find(':') + 1);
    function.name.erase(0, function.name.find_first_not_of("*~^+"));
  }
  std::string_view place = end != std::string_view::npos ? entry.substr(end + 1) : "";
  if (place.starts_with("file://")) place.remove_prefix(strlen("file://"));
  if (place.starts_with("node:")) function.file = kNodesOwn;
  if (!place.starts_with('/')) return function;
  const auto parts = split(place, ':');
  function.file = parts[0];
  if (parts.size() > 1) function.line = static_cast<int>(parse_integer(parts[1]).value_or(0));
  return function;
}

}  // namespace perfwrap::catalog
