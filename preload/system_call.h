// System calls that touch neither errno nor any other thread-local data, and are no cancellation
// points. They work in a signal handler, and in a child of clone with a thread pointer of its own.
// That holds on x86-64 and AArch64; elsewhere they go through libc.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace perfwrap {

// Returns the kernel's result, which is minus the error number on failure.
template <class... Arguments>
[[gnu::always_inline]] inline long system_call(long number, Arguments... arguments) {
  const std::array<long, 6> word = {(long)arguments...};
#if defined(__x86_64__)
  register long r10 asm("r10") = word[3];
  register long r8 asm("r8") = word[4];
  register long r9 asm("r9") = word[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(word[0]), "S"(word[1]), "d"(word[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = word[0];
  register long x1 asm("x1") = word[1];
  register long x2 asm("x2") = word[2];
  register long x3 asm("x3") = word[3];
  register long x4 asm("x4") = word[4];
  register long x5 asm("x5") = word[5];
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#else
  const int saved = errno;
  const long result = syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
  const int error = std::exchange(errno, saved);
  return result == -1 ? -error : result;
#endif
}

}  // namespace perfwrap
