// Preloaded, it makes every wchan file read "0", as those of RHEL 8's kernel do.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start in all but its first
  // file
  const mode_t mode = (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (strstr(path, "/wchan") == NULL) return openat(AT_FDCWD, path, flags, mode);
  const int file = memfd_create("wchan", MFD_CLOEXEC);
  return write(file, "0", 1) == 1 ? file : -1;
}
