"""The functions of plan.Waste in C++. Each does about so many milliseconds' worth of operations."""

SOURCE = r"""#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define WASTE [[gnu::always_inline]] inline void

WASTE fresh_arrays(double ms) {
  constexpr long BYTES = 1 << 18;
  // Small arrays are then treated as those of over 32 MB are.
  static const bool is_kept = mallopt(M_MMAP_THRESHOLD, BYTES) && is_mended("allocation");
  thread_local char* kept = static_cast<char*>(malloc(BYTES));
  for (long count = ms * 8 + 0.5; count > 0; --count) {
    volatile char* array = is_kept ? kept : static_cast<char*>(malloc(BYTES));
    for (long at = 0; at < BYTES; at += 1024) array[at] = 1;
    if (!is_kept) free(const_cast<char*>(array));
  }
}

WASTE shared_counter(double ms) {
  static const bool is_own = is_mended("shared-cache-line");
  alignas(64) static long total[8];
  long own = 0;
  for (long count = ms * 60000; count > 0; --count) {
    asm volatile("" : "+r"(own));
    is_own ? ++own : __atomic_add_fetch(total, 1, __ATOMIC_RELAXED);
  }
}

WASTE shared_rand(double ms) {
  static const bool is_own = is_mended("lock-contention");
  unsigned seed = 1;
  for (long count = ms * 20000; count > 0; --count) is_own ? rand_r(&seed) : rand();
}

WASTE log_lines(double ms) {
  static const long every = is_mended("text-output") ? 100 : 1;
  thread_local FILE* log = fopen("/dev/null", "w");
  for (long line = ms * 2000; line > 0; line -= every)
    fprintf(log, "%ld %g %g\n", line, 1.0 / line, line / 7.0);
}"""
