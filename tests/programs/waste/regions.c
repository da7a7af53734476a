// Parallel regions of OpenMP, each way with one fault.
//
//   regions WAY [STEPS]
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static _Thread_local volatile double sink;

static inline __attribute__((always_inline)) void compute(long steps) {
  double x = 1;
  for (long i = 0; i < steps; i++) x = sqrt(x + (double)i);
  sink = x;
}

APART static void forces(void) {
#pragma omp parallel for
  for (int cell = 0; cell < 64; cell++) compute(4000);
}

APART static void collide(int slow_thread) {
#pragma omp parallel
  compute(omp_get_thread_num() == slow_thread ? 700000 : 50000);
}

APART static void react(void) {
#pragma omp parallel for
  for (int cell = 0; cell < 64; cell++) compute(cell < 16 ? 40000 : 1);
}

APART static void relax(void) {
#pragma omp parallel for
  for (int cell = 0; cell < 64; cell++) compute(cell < 32 ? 10000000 : 2000000);
}

APART static void sweep_inside(void) {
#pragma omp parallel
#pragma omp master
  for (int sweep = 0; sweep < 4; sweep++) forces();
}

APART static void advect(void) {
#pragma omp parallel for schedule(dynamic, 1)
  for (int tracer = 0; tracer < 300000; tracer++) compute(1);
}

APART static void score(void) {
  volatile double tally[16384];
#pragma omp critical
  compute(100000);
  tally[0] = sink;
  sink = tally[0];
}
APART static void score_batches(void) {
#pragma omp parallel for
  for (int batch = 0; batch < 8; batch++) score();
}

APART static void scale(void) {
#pragma omp parallel for
  for (int cell = 0; cell < 8; cell++) compute(2);
}

APART static void deposit(void) {
#pragma omp parallel for
  for (int particle = 0; particle < 400; particle++) {
    compute(200);
#pragma omp critical
    compute(1500);
  }
}

APART static void rebuild_lists(void) {
  compute(600000);
}

APART static void merge_grids(void) {
#pragma omp parallel
#pragma omp critical
  compute(600000);
}

APART static void scan(void) {
#pragma omp parallel for ordered schedule(static, 1)
  for (int row = 0; row < 8; row++) {
#pragma omp ordered
    compute(100000);
  }
}

APART static void forecast(void) {
#pragma omp parallel
#pragma omp single
  for (int member = 0; member < 2; member++) {
#pragma omp task
    compute(400000);
#pragma omp taskwait
  }
}

int main(int argc, char** argv) {
  const char* way = argc > 1 ? argv[1] : "";
  if (strcmp(way, "long-tail") == 0) {
    relax();
    return 0;
  }
  const long steps = argc > 2                         ? strtol(argv[2], NULL, 10)
                     : strcmp(way, "healthy") == 0    ? 1000
                     : strcmp(way, "all-serial") == 0 ? 60
                                                      : 250;
  void (*const each_step)(void) = strcmp(way, "one-sided") == 0     ? react
                                  : strcmp(way, "nested") == 0      ? sweep_inside
                                  : strcmp(way, "chunks") == 0      ? advect
                                  : strcmp(way, "large-frame") == 0 ? score_batches
                                                                    : forces;
  for (int step = 0; step < steps; step++) {
    each_step();
    for (int i = 0; strcmp(way, "all-serial") == 0 && i < 8; i++) rebuild_lists();
    if (strcmp(way, "uneven") == 0) collide(1);
    if (strcmp(way, "rotating") == 0) collide(step % 2);
    for (int i = 0; strcmp(way, "tiny") == 0 && i < 5000; i++) scale();
    if (strcmp(way, "critical") == 0) deposit();
    if (strcmp(way, "held") == 0) merge_grids();
    if (strcmp(way, "ordered") == 0) scan();
    if (strcmp(way, "tasks") == 0) forecast();
    if (strcmp(way, "serial") == 0) rebuild_lists();
  }
  return 0;
}
