// A program that asks dlsym for an MPI function must not find the shim's where no library has one.
#include "preload/shim/mpi_library.h"
#include "preload/shim/next.h"

namespace perfwrap::shim {
namespace {

bool is_mpi_name(const char* name) {
  return after(name, "MPI_") != nullptr || after(name, "PMPI_") != nullptr ||
         after(name, "mpi_") != nullptr;
}

[[gnu::noinline]] bool only_shim_has(void* handle, const char* name, const void* caller) {
  const KeepErrno keep;
  // For these two the caller's private libraries count, which the shim cannot see.
  const bool is_by_caller = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  if (!is_shims(look_up(is_by_caller ? RTLD_DEFAULT : handle, name)) ||
      look_up(RTLD_NEXT, name) != nullptr)
    return false;
  const char* module = module_at(caller).path;
  return !is_by_caller || module == nullptr || *module == 0 || symbol_in(module, name) == nullptr;
}

}  // namespace

// RTLD_NEXT depends on who calls, so the usual case has to be a tail call. The other fails, and
// leaves its reason for dlerror.
PW_EXPORT void* dlsym(void* handle, const char* name) noexcept {
  if (is_mpi_name(name) && only_shim_has(handle, name, __builtin_return_address(0)))
    return look_up(RTLD_NEXT, name);
  return next_dlsym.get()(handle, name);
}

}  // namespace perfwrap::shim
