#include "preload/shim/system.h"

#include <link.h>

#include "preload/shim/next.h"

namespace perfwrap::shim {

File::File(const char* path, int flags)
    : fd_(system_call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0600)) {}

File::~File() {
  if (fd_ >= 0) system_call(SYS_close, fd_);
}

const char* base_name(const char* path) {
  const char* name = path;
  for (; *path != 0; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

bool read_small_file(const char* path, char* buffer, size_t size) {
  const File file(path, O_RDONLY);
  const long length = file ? system_call(SYS_read, file.fd(), buffer, size - 1) : 0;
  if (length <= 0) return false;
  buffer[length] = 0;
  return true;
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
      reinterpret_cast<int (*)(const void*, FoundObject*)>(find_next("_dl_find_object"));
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
  if (is_glibc_thread()) dl_iterate_phdr(search_module, &search);
  return search.found;
}

const char* shim_path() {
  static std::atomic<const char*> path;
  if (path == nullptr) path = module_at(&path).path;
  return path;
}

}  // namespace perfwrap::shim
