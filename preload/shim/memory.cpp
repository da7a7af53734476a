#include "preload/shim/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/shim/next.h"
#include "preload/shim/seccomp.h"

// The linker's names for where the shim starts and ends.
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start, _end;

namespace perfwrap::shim {
namespace {

struct Range {
  std::atomic<uintptr_t> start, size;
};
// Enough for three mappings in each of as many MPI threads as a node has segments for.
constinit std::array<Range, 4096> ranges{};
std::atomic<bool> locks_future;

constinit Next<int(int)> next_mlockall{"mlockall"};

void* map(size_t size, int flags, long fd) {
  const long start = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (start < 0) return nullptr;
  if (locks_future) system_call(SYS_munlock, start, size);
  for (Range& range : ranges) {
    uintptr_t unused = 0;
    if (range.start != 0 || !range.start.compare_exchange_strong(unused, start)) continue;
    range.size = size;
    break;
  }
  return reinterpret_cast<void*>(start);  // NOLINT(performance-no-int-to-ptr)
}

template <class Visit>
void each_own_range(Visit visit) {
  visit(reinterpret_cast<uintptr_t>(&__ehdr_start), static_cast<uintptr_t>(&_end - &__ehdr_start));
  for (const Range& range : ranges) {
    if (range.start != 0) visit(range.start.load(), range.size.load());
  }
}

// The kernel holds all of a process's mappings against the limit. This leaves out ours.
bool fits_without_us() {
  rlimit limit{};
  std::array<char, 32> sizes;
  if (system_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit) != 0 ||
      !read_small_file("/proc/self/statm", sizes.data(), sizes.size()))
    return false;
  const char* text = sizes.data();
  uint64_t bytes = next_number(text) * getpagesize();
  each_own_range([&](uintptr_t, uintptr_t size) { bytes -= size; });
  return bytes <= limit.rlim_cur;
}

// Locks what is not ours between these two. The kernel merges neighbouring mappings.
void lock_unless_ours(uintptr_t from, uintptr_t to, int flags) {
  constexpr int kOnFault = 4, kLockOnFault = 1;  // MCL_ONFAULT and MLOCK_ONFAULT, since Linux 4.4
  const uintptr_t page = getpagesize();
  while (from < to) {
    uintptr_t ours = to;
    uintptr_t after_ours = to;
    each_own_range([&](uintptr_t start, uintptr_t size) {
      const uintptr_t end = (start + size + page - 1) / page * page;
      if (end <= from || start >= ours) return;
      ours = start;
      after_ours = end;
    });
    if (ours > from && (flags & kOnFault) != 0)
      system_call(SYS_mlock2, from, ours - from, kLockOnFault);
    if (ours > from && (flags & kOnFault) == 0) system_call(SYS_mlock, from, ours - from);
    from = after_ours;
  }
}

// Like mlockall, this passes over what cannot be locked, such as a guard page.
bool lock_each_mapping(int flags) {
  const File maps("/proc/self/maps", O_RDONLY);
  std::array<char, 256> chunk;
  std::array<uintptr_t, 2> bounds{};  // a line starts with FROM-TO, in hexadecimal
  size_t field = 0;
  for (long size = 0; (size = system_call(SYS_read, maps.fd(), chunk.data(), chunk.size())) > 0;) {
    for (long i = 0; i < size; ++i) {
      const char letter = chunk[i];
      if (letter == '\n') {
        lock_unless_ours(bounds[0], bounds[1], flags);
        bounds = {};
        field = 0;
      } else if (letter == '-' || letter == ' ') {
        ++field;
      } else if (field < bounds.size()) {
        bounds[field] = bounds[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
      }
    }
  }
  return static_cast<bool>(maps);
}

}  // namespace

void* map_memory(size_t size) {
  return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void* map_file(long fd, size_t size) {
  return map(size, MAP_SHARED, fd);
}

void* create_shared_file(const char* path, size_t size) {
  // Growing a file past this limit would raise SIGXFSZ in the job.
  rlimit limit{};
  if (system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) != 0 || limit.rlim_cur < size)
    return nullptr;
  const File file(path, O_RDWR | O_CREAT | O_EXCL);
  if (!file) return nullptr;
  // On a full tmpfs, ftruncate would succeed and the first store would raise SIGBUS.
  long result = -EINTR;
  for (int attempt = 0; attempt < 8 && result == -EINTR; ++attempt)
    result = system_call(SYS_fallocate, file.fd(), 0, 0, size);
  void* memory = result == 0 ? map_file(file.fd(), size) : nullptr;
  if (memory == nullptr) system_call(SYS_unlinkat, AT_FDCWD, path, 0);
  return memory;
}

void unmap(void* memory, size_t size) {
  for (Range& range : ranges) {
    if (range.start != reinterpret_cast<uintptr_t>(memory)) continue;
    range.size = 0;
    range.start = 0;
    break;
  }
  system_call(SYS_munmap, memory, size);
}

PW_EXPORT int mlockall(int flags) noexcept {
  const int errno_before = errno;
  int result = next_mlockall.get()(flags);
  const Permit permit;
  if (!permit) return result;
  if (result == 0) {
    each_own_range([](uintptr_t start, uintptr_t size) { system_call(SYS_munlock, start, size); });
  } else if (errno == ENOMEM && fits_without_us() && lock_each_mapping(flags)) {
    errno = errno_before;
    result = (flags & MCL_FUTURE) != 0 ? next_mlockall.get()(flags & ~MCL_CURRENT) : 0;
  }
  if (result == 0) locks_future = (flags & MCL_FUTURE) != 0;
  return result;
}

}  // namespace perfwrap::shim
