#include "preload/shim/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstring>

namespace perfwrap::shim {

File::File(const char* path, int flags)
    : fd_(static_cast<int>(
          syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0600))) {}

File::~File() {
  if (fd_ >= 0) syscall(SYS_close, fd_);
}

const char* base_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

bool read_small_file(const char* path, char* buffer, size_t size) {
  const File file(path, O_RDONLY);
  const long length = file ? syscall(SYS_read, file.fd(), buffer, size - 1) : 0;
  if (length <= 0) return false;
  buffer[length] = 0;
  return true;
}

void* create_shared_file(const char* path, size_t size) {
  // Growing a file past this limit would raise SIGXFSZ in the job.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) return nullptr;
  const File file(path, O_RDWR | O_CREAT | O_EXCL);
  if (!file) return nullptr;
  // On a full tmpfs, ftruncate would succeed and the first store would raise SIGBUS.
  long result = -1;
  for (int attempt = 0; attempt < 8; ++attempt) {
    result = syscall(SYS_fallocate, file.fd(), 0, 0L, size);
    if (result == 0 || errno != EINTR) break;
  }
  void* memory = MAP_FAILED;
  if (result == 0) {
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd(), 0);
  }
  if (memory != MAP_FAILED) return memory;
  unlink(path);
  return nullptr;
}

void* map_memory(size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

namespace {

// The start of glibc's struct dl_find_object, with room for the rest. Older headers lack it.
struct FoundObject {
  uint64_t flags;
  void* start;
  void* end;
  link_map* map;
  std::array<uint64_t, 16> rest;
};
std::atomic<int (*)(const void*, FoundObject*)> object_finder;

struct Search {
  uintptr_t address;
  Module found;
};

int search_module(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const auto& part = info->dlpi_phdr[i];
    if (part.p_type == PT_LOAD && search.address - info->dlpi_addr - part.p_vaddr < part.p_memsz) {
      search.found = {info->dlpi_name, info->dlpi_addr};
      return 1;
    }
  }
  return 0;
}

}  // namespace

// Naming it to the linker would make the shim need glibc 2.35.
void prepare_module_lookup() {
  object_finder =
      reinterpret_cast<int (*)(const void*, FoundObject*)>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
  if (object_finder == nullptr) dlerror();
}

// Not dladdr: it takes the lock that dlopen holds while constructors run, and those may be waiting
// for the calling thread. glibc 2.35 has a lookup without any lock.
Module module_at(const void* address) {
  if (const auto find_object = object_finder.load(std::memory_order_relaxed)) {
    FoundObject object{};
    if (find_object(address, &object) != 0) return {};
    return {object.map->l_name, object.map->l_addr};
  }
  Search search{reinterpret_cast<uintptr_t>(address), {}};
  dl_iterate_phdr(search_module, &search);
  return search.found;
}

}  // namespace perfwrap::shim
