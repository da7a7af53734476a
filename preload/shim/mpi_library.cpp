#include "preload/shim/mpi_library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "preload/shim/memory.h"
#include "preload/shim/next.h"

namespace perfwrap::shim {

Abi abi;

namespace {

constexpr size_t kMaxVersionSize = 8192;  // MPICH's MPI_MAX_LIBRARY_VERSION_STRING, the largest
std::array<char, 128> version;
pthread_once_t identify_once = PTHREAD_ONCE_INIT;

struct ModuleSearch {
  int skip;
  std::array<char, 1024> path;
};

// For a library loaded with RTLD_LOCAL. dlopen must not be called from inside dl_iterate_phdr.
void* symbol_in_any_module(const char* name) {
  const auto pick = [](dl_phdr_info* info, size_t, void* data) {
    auto& search = *static_cast<ModuleSearch*>(data);
    if (search.skip-- > 0) return 0;
    copy_text(search.path, info->dlpi_name);
    return 1;
  };
  for (int index = 1;; ++index) {
    ModuleSearch search{index, {}};
    if (dl_iterate_phdr(pick, &search) == 0) return nullptr;
    if (void* symbol = symbol_in(search.path.data(), name)) return symbol;
  }
}

// The program may hold its own copy of a library's variable, and then that copy is the handle.
Word variable(const char* library, const char* name) {
  void* symbol = look_up(RTLD_DEFAULT, name);
  return reinterpret_cast<Word>(symbol != nullptr ? symbol : symbol_in(library, name));
}

void read_version() {
  auto* text = static_cast<char*>(map_memory(kMaxVersionSize));
  if (text == nullptr) return;
  int length = 0;
  if (query<"PMPI_Get_library_version">(text, &length)) {
    text[strcspn(text, ",\n")] = 0;
    copy_text(version, text);
  }
  unmap(text, kMaxVersionSize);
}

void identify() {
  abi.status_ignore = ~Word{0};  // of an unknown ABI, no argument is taken for it
  const char* library = module_at(next_symbol("PMPI_Init")).path;
  // The MPI 5 standard ABI is a third one, whoever implements it.
  if (library == nullptr || strstr(base_name(library), "mpi_abi") != nullptr) return;
  if (symbol_in(library, "ompi_mpi_comm_world") != nullptr) {
    abi = {.family = Family::OpenMpi,
           .handle_mask = ~Word{0},
           .handle_size = sizeof(void*),
           .status_size = 24,
           .in_place = 1,
           .status_ignore = 0,
           .any_source = -1,
           .proc_null = -2,
           .root = -4,
           .cartesian = 1,
           .graph = 2,
           .world = variable(library, "ompi_mpi_comm_world"),
           .null_communicator = variable(library, "ompi_mpi_comm_null"),
           .no_op = variable(library, "ompi_mpi_op_no_op"),
           .null_request = variable(library, "ompi_request_null")};
  } else if (symbol_in(library, "MPIR_Dup_fn") != nullptr) {  // MPI_DUP_FN in the MPICH ABI
    abi = {.family = Family::Mpich,
           .handle_mask = 0xffffffff,
           .handle_size = sizeof(int),
           .status_size = 20,
           .in_place = ~Word{0},
           .status_ignore = 1,
           .any_source = -2,
           .proc_null = -1,
           .root = -3,
           .cartesian = 2,
           .graph = 1,
           .world = 0x44000000,
           .null_communicator = 0x04000000,
           .no_op = 0x5800000e,
           .null_request = 0x2c000000};
  }
  if (abi.family != Family::Unknown) read_version();
  next_dlerror.get()();
}

}  // namespace

bool is_shims(const void* symbol) {
  return module_at(symbol).base == module_at(&abi).base;
}

void* symbol_in(const char* path, const char* name) {
  void* handle = next_dlopen.get()(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* symbol = look_up(handle, name);
  if (symbol != nullptr && !is_shims(symbol)) return symbol;
  next_dlclose.get()(handle);
  return nullptr;
}

void* next_symbol(const char* name) {
  const KeepErrno keep;
  void* symbol = look_up(RTLD_NEXT, name);
  if (symbol != nullptr) return symbol;
  symbol = symbol_in_any_module(name);
  next_dlerror.get()();
  return symbol;
}

bool load_library() {
  if (next_symbol("PMPI_Init") == nullptr) return false;
  pthread_once(&identify_once, identify);
  return true;
}

const char* library_version() {
  return version.data();
}

bool query_words(const char* name, void*& cache, Word a, Word b, Word c, Word d, Word e) {
  void* symbol = __atomic_load_n(&cache, __ATOMIC_RELAXED);
  if (symbol == nullptr) {
    symbol = next_symbol(name);
    __atomic_store_n(&cache, symbol, __ATOMIC_RELAXED);
  }
  using Query = int (*)(Word, Word, Word, Word, Word);
  return symbol != nullptr && reinterpret_cast<Query>(symbol)(a, b, c, d, e) == 0;
}

}  // namespace perfwrap::shim
