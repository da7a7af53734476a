// Preloaded, it makes a run $AGED_BY_S seconds old: the monotonic clock jumps that far at
// $AGED_FROM_NS.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  const char* from = getenv("AGED_FROM_NS");
  const char* by = getenv("AGED_BY_S");
  if (clock == CLOCK_MONOTONIC && from != NULL && by != NULL &&
      time->tv_sec * 1000000000LL + time->tv_nsec >= strtoll(from, NULL, 10))
    time->tv_sec += strtol(by, NULL, 10);
  return result;
}
