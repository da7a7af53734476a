// Stands in for CUDA's driver and for NCCL, since the tests have no GPU. Its device only lets time
// pass, and a wait for it spins, as the driver's does by default.
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

static double done_s, transfer_s;
static _Atomic int64_t* arrivals;
static int64_t awaited;

static double now_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void launch_kernel(int ms) {
  done_s = now_s() + ms / 1000.0;
}

// `shared` is memory of all the ranks.
void launch_collective(_Atomic int64_t* shared, int ranks, int ms) {
  arrivals = shared;
  awaited += ranks;
  transfer_s = ms / 1000.0;
  ++*shared;
}

// NOLINTNEXTLINE(readability-identifier-naming): CUDA's name
int cuStreamSynchronize(void) {
  if (arrivals != NULL) {
    while (*arrivals < awaited) continue;
    done_s = now_s() + transfer_s;
  }
  while (now_s() < done_s) continue;
  return 0;
}
