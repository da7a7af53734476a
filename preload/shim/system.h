// What the shim needs from the system, in forms that are safe in any process: no allocation, no
// cancellation point, no descriptor left open, and errno untouched.
#pragma once

#include <fcntl.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "preload/fixed_text.h"
#include "preload/system_call.h"

#define PW_EXPORT extern "C" __attribute__((visibility("default")))
// Exports the C function `wrapper` as `name`, in one of the versions in exports.map.
#define PW_EXPORT_VERSION(wrapper, name, minor)                                             \
  PW_EXPORT decltype(wrapper) perfwrap_versioned_##name##_##minor [[gnu::alias(#wrapper)]]; \
  asm(".symver perfwrap_versioned_" #name "_" #minor ", " #name "@GLIBC_2." #minor)
// For wrap_`name`. Libraries have their own threads.h, whose calls have no version and stay theirs.
#define PW_EXPORT_C11(name)                 \
  PW_EXPORT_VERSION(wrap_##name, name, 28); \
  PW_EXPORT_VERSION(wrap_##name, name, 34)
// The shim is preloaded, so its thread-local data can sit at a fixed offset and cost one load.
#define PW_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

namespace perfwrap::shim {

// For code that calls libc or MPI. errno is thread-local, so this is not for _exit's path.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// While one is open, another thread's open() gets a higher descriptor than it would have. So open
// one only in a process with one thread, or inside a call that may open files itself.
class File {
 public:
  File(const char* path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();
  [[nodiscard]] long fd() const { return fd_; }
  [[nodiscard]] bool is_missing() const { return fd_ == -ENOENT; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  long fd_;
};

template <size_t Size>
void copy_text(std::array<char, Size>& to, const char* from) {
  size_t i = 0;
  for (; i + 1 < Size && from[i] != 0; ++i) to[i] = from[i];
  to[i] = 0;
}

inline uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  system_call(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}

inline int32_t own_pid() {
  return static_cast<int32_t>(system_call(SYS_getpid));
}

inline int32_t own_tid() {
  return static_cast<int32_t>(system_call(SYS_gettid));
}

// The loader makes the same system call, so no filter that lets a program start forbids it.
inline bool is_readable(const char* path) {
#ifdef SYS_access
  return system_call(SYS_access, path, R_OK) == 0;
#else
  return system_call(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
#endif
}

// A table index of this many bits, well spread even for aligned addresses.
constexpr uint32_t hash_bits(uint64_t key, uint32_t bits) {
  return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

inline uint64_t hash_of(uint64_t hash, const void* bytes, size_t size) {
  for (size_t i = 0; i < size; ++i)
    hash = (hash ^ static_cast<const uint8_t*>(bytes)[i]) * 0x100000001b3;  // FNV-1a
  return hash;
}

// A child of clone may have a thread pointer of its own making, where glibc's locks would crash.
// In a thread of glibc's on x86-64, the first and the third word there point at the place itself.
// On Arm the first points at the table of thread-local data, and the second is unused.
inline bool is_glibc_thread() {
#if defined(__x86_64__)
  uintptr_t first = 0;
  uintptr_t third = 0;
  asm("mov %%fs:0, %0; mov %%fs:16, %1" : "=r"(first), "=r"(third));
  return first != 0 && first == third;
#elif defined(__aarch64__)
  const auto* words = static_cast<const uintptr_t*>(__builtin_thread_pointer());
  return words != nullptr && words[0] != 0 && words[1] == 0;
#else
  return true;
#endif
}

const char* base_name(const char* path);

// Reads up to size - 1 bytes and adds a NUL. False if nothing could be read.
bool read_small_file(const char* path, char* buffer, size_t size);

struct Module {
  const char* path;  // empty for the main program, null if the address is in no module
  uintptr_t base;
};
Module module_at(const void* address);
// As the shim loads.
void prepare_module_lookup();
// Where the loader found the shim.
const char* shim_path();

}  // namespace perfwrap::shim
