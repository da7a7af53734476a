// Well-known native libraries, and what a thread does while it is inside one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perfwrap::catalog {

// A library that keeps a pool of threads which work in lockstep and spin while they wait.
struct Runtime {
  std::string_view file_part, name;
  const char* variable;  // that sets its number of threads
  bool is_openmp;
};
std::optional<Runtime> runtime_in(std::string_view library_file);
// OpenBLAS's threads spin for 2^28 cycles before they sleep. That is so long at 1 GHz.
inline constexpr int64_t kLongestFirstSpinNs = 1 << 28;
// BLAS libraries that are built on OpenMP obey these before OpenMP's own.
inline constexpr std::string_view kBlasThreadVariables = " MKL_NUM_THREADS OPENBLAS_NUM_THREADS ";

// "OpenMP" or "BLAS", for a library that a report lists. Null for any other.
const char* library_kind(std::string_view path);

enum class NativeCode : uint8_t {
  Work,
  RuntimeWait,  // a thread runtime waits there for its other threads
  Pause,        // a spin loop anywhere else
  Yield,
  Mpi,
  Unreadable,  // a runtime's code without a name, which may be either
};
NativeCode native_code_in(std::string_view path, std::string_view function, bool follows_pause);

bool is_mpi_library(std::string_view path);
// All but the first are of MPICH's family.
enum class Mpi : uint8_t { OpenMpi, Mpich, Intel, Mvapich2, Mvapich, Cray };
// By what MPI_Get_library_version says.
Mpi mpi_in(std::string_view version);
const char* name_of(Mpi mpi);

// Mesa's shared libgallium also drives real cards, so it renders in software only beside a
// renderer's threads.
enum class Renderer : uint8_t { None, Software, Either };
Renderer renderer_in(std::string_view path);
bool is_renderers_thread(std::string_view thread_name, std::string_view start_library);
// The variables by which programs choose their OpenGL, and the value for the GPU.
inline constexpr const char *kMujocoGl = "MUJOCO_GL", *kPyOpenGl = "PYOPENGL_PLATFORM",
                            *kEgl = "egl";
inline constexpr const char* kForcesSoftwareGl = "LIBGL_ALWAYS_SOFTWARE";
inline constexpr std::string_view kRenderingVariables =
    " MUJOCO_GL PYOPENGL_PLATFORM LIBGL_ALWAYS_SOFTWARE GALLIUM_DRIVER ";

}  // namespace perfwrap::catalog
