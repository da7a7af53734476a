// What the shim needs from the system, in forms that are safe in any process: no allocation, no
// cancellation point, no descriptor left open, and errno left as it was found.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#define PW_EXPORT extern "C" __attribute__((visibility("default")))
// The shim is preloaded, so its thread-local data can sit at a fixed offset and cost one load.
#define PW_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

namespace perfwrap::shim {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// Opened and closed by raw system calls, because glibc's are cancellation points.
class File {
 public:
  File(const char* path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();
  [[nodiscard]] int fd() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// A string on the stack. What does not fit is cut off.
template <size_t Size>
class Text {
 public:
  Text& operator<<(const char* text) {
    while (*text != 0 && size_ + 1 < Size) chars_[size_++] = *text++;
    chars_[size_] = 0;
    return *this;
  }
  Text& operator<<(uint64_t number) {
    if (number >= 10) *this << number / 10;
    const std::array<char, 2> digit = {static_cast<char>('0' + number % 10), 0};
    return *this << digit.data();
  }
  [[nodiscard]] const char* c_str() const { return chars_.data(); }

 private:
  std::array<char, Size> chars_{};
  size_t size_ = 0;
};

template <size_t Size>
void copy_text(std::array<char, Size>& to, const char* from) {
  size_t i = 0;
  for (; i + 1 < Size && from[i] != 0; ++i) to[i] = from[i];
  to[i] = 0;
}

inline uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}

inline int32_t own_tid() {
  return static_cast<int32_t>(syscall(SYS_gettid));
}

// A table index of this many bits, well spread even for aligned addresses.
constexpr uint32_t hash_bits(uint64_t key, uint32_t bits) {
  return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

const char* base_name(const char* path);

// Reads up to size - 1 bytes and adds a NUL. False if nothing could be read.
bool read_small_file(const char* path, char* buffer, size_t size);

// Makes a new private file with all its pages reserved, and maps it. Null if that cannot be done.
void* create_shared_file(const char* path, size_t size);

// Zeroed private memory that the job's malloc knows nothing of. Null on failure.
void* map_memory(size_t size);

struct Module {
  const char* path;  // empty for the main program, null if the address is in no module
  uintptr_t base;
};
Module module_at(const void* address);
// As the shim loads.
void prepare_module_lookup();

}  // namespace perfwrap::shim
