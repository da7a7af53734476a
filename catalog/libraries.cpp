#include "catalog/libraries.h"

#include <array>

#include "base/text.h"

namespace perfwrap::catalog {
namespace {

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

constexpr std::string_view kBlasFiles =
    " openblas libblas. libblis libmkl_rt libmkl_core libflexiblas. libsci_ ";
constexpr std::string_view kBlasWaits =
    " blas_thread_server exec_blas_async_wait bli_thrcomm_barrier ";
constexpr std::string_view kMpiFiles =
    " libmpi. libmpich libopen-pal mca_ libucp libuct libucs libfabric ";
constexpr std::string_view kSoftwareRenderers = " libOSMesa swrast_dri libvulkan_lvp swiftshader ";

}  // namespace

std::optional<Runtime> runtime_in(std::string_view library_file) {
  for (const Runtime& runtime : kRuntimes) {
    if (contains(library_file, runtime.file_part)) return runtime;
  }
  return std::nullopt;
}

const char* library_kind(std::string_view path) {
  const std::string_view name = base_name(path);
  if (!name.starts_with("lib")) return nullptr;
  if (const auto runtime = runtime_in(name); runtime && runtime->is_openmp) return "OpenMP";
  return contains_any(name, kBlasFiles) ? "BLAS" : nullptr;
}

NativeCode native_code_in(std::string_view path, std::string_view function, bool follows_pause) {
  const std::string_view library = base_name(path);
  if (function.ends_with("sched_yield")) return NativeCode::Yield;
  if (const auto runtime = runtime_in(library)) {
    // An OpenMP runtime computes nothing itself. A BLAS library does.
    if (runtime->is_openmp || follows_pause || is_listed(kBlasWaits, function))
      return NativeCode::RuntimeWait;
    return function.empty() ? NativeCode::Unreadable : NativeCode::Work;
  }
  if (follows_pause) return NativeCode::Pause;
  if (!is_mpi_library(path)) return NativeCode::Work;
  return contains(function, "progress") ? NativeCode::Pause : NativeCode::Mpi;
}

bool is_mpi_library(std::string_view path) {
  return contains_any(base_name(path), kMpiFiles);
}

const char* name_of(Mpi mpi) {
  constexpr std::array kNames = {"Open MPI", "MPICH",   "Intel MPI",
                                 "MVAPICH2", "MVAPICH", "Cray MPICH"};
  return kNames[static_cast<size_t>(mpi)];
}

Mpi mpi_in(std::string_view version) {
  return contains(version, "Open MPI")     ? Mpi::OpenMpi
         : contains(version, "Intel")      ? Mpi::Intel
         : contains(version, "MVAPICH2")   ? Mpi::Mvapich2
         : contains(version, "MVAPICH")    ? Mpi::Mvapich
         : contains(version, "CRAY MPICH") ? Mpi::Cray
                                           : Mpi::Mpich;
}

Renderer renderer_in(std::string_view path) {
  if (contains_any(base_name(path), kSoftwareRenderers)) return Renderer::Software;
  return base_name(path).starts_with("libgallium") ? Renderer::Either : Renderer::None;
}

bool is_renderers_thread(std::string_view thread_name, std::string_view start_library) {
  return thread_name.starts_with("llvmpipe") || renderer_in(start_library) == Renderer::Software;
}

}  // namespace perfwrap::catalog
