// Preloaded, it gives a process the clocks of a badly kept node: the wall clock is 3 s ahead, and
// the monotonic clock runs 2,000 parts in a million too fast.
#define _GNU_SOURCE
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  int64_t ns = time->tv_sec * INT64_C(1000000000) + time->tv_nsec;
  if (clock == CLOCK_REALTIME) ns += INT64_C(3000000000);
  // From now on, because the shim asks the kernel and must agree with its agent about the start.
  static int64_t first_ns;
  if (clock == CLOCK_MONOTONIC && first_ns == 0) first_ns = ns;
  if (clock == CLOCK_MONOTONIC) ns += (ns - first_ns) / 500;
  if (result == 0) *time = (struct timespec){ns / 1000000000, ns % 1000000000};
  return result;
}
