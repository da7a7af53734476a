// Native code with known call stacks. Most ways run for about a second, or the seconds that follow.
//
//   layers chain            main, simulate, step (inlined), draw_path, and libc's rand
//   layers blocked          threads wait in a sleep, a read, a lock and a call of their own
//   layers signal           a signal's handler computes
//   layers region           an OpenMP region in relax computes
//   layers deep             the stack is larger than any copy of it
//   layers garbage          the stack is overwritten with addresses of code while it computes
//   layers secret           it computes with a secret on its stack
//   layers tenth N SECONDS  each of N processes has a tenth of its CPU time in after_waking
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile long sink;
static double end_s;

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int goes_on(void) {
  return seconds_on(CLOCK_THREAD_CPUTIME_ID) < end_s;
}

static inline __attribute__((always_inline)) void count_to(long end) {
  for (volatile long i = 0; i < end;) i = i + 1;
}

APART static void draw_path(void) {
  for (int i = 0; i < 10000; i++) rand();  // NOLINT(cert-msc30-c,cert-msc50-cpp)
}

static inline __attribute__((always_inline)) void step(void) {
  draw_path();
  sink = 0;
}

APART static void simulate(void) {
  while (goes_on()) step();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];

APART static void* doze(void* unused) {
  sleep(100);
  return unused;
}

APART static void* fetch(void* unused) {
  sink = read(pipe_ends[0], &unused, 1);
  return NULL;
}

APART static void* take_turn(void* unused) {
  pthread_mutex_lock(&lock);
  return unused;
}

// It leaves stale return addresses where the next function has its variables.
APART static void litter(int depth) {  // NOLINT(misc-no-recursion)
  if (depth > 0) litter(depth - 1);
  sink = 0;
}

APART static void pause_directly(void) {
  volatile char unused[512];
  long result = 0;
#if defined(__x86_64__)
  __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_pause), "r"(unused) : "rcx", "r11", "memory");
#elif defined(__aarch64__)
  __asm__ volatile("mov x8, %0; mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; svc 0"
                   :
                   : "i"(SYS_ppoll), "r"(unused)
                   : "x0", "x1", "x2", "x3", "x8", "memory");
#endif
  litter((int)result);
}

APART static void* idle(void* unused) {
  litter(40);
  pause_directly();
  return unused;
}

static void block_threads(void) {
  void* (*const waits[])(void*) = {doze, fetch, take_turn, idle};
  pthread_t thread;
  pthread_mutex_lock(&lock);
  if (pipe(pipe_ends) != 0) exit(1);
  for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
    pthread_create(&thread, NULL, waits[i], NULL);
  sleep(1);
}

APART static void on_signal(int number) {
  while (goes_on()) count_to(100000L * number);
}

APART static void interrupted(void) {
  signal(SIGUSR1, on_signal);
  sink = raise(SIGUSR1);
}

APART static void relax(void) {
#pragma omp parallel num_threads(2)
  while (goes_on()) count_to(1000000);
  sink = 0;
}

APART static void descend(int depth) {  // NOLINT(misc-no-recursion)
  volatile char ballast[4096] = {0};
  if (depth > 0) descend(depth - 1);
  while (goes_on()) count_to(1000000 + ballast[0]);
}

APART static void wreck(void) {
  uintptr_t* above = __builtin_frame_address(0);
  const uintptr_t places[] = {(uintptr_t)simulate, (uintptr_t)qsort, (uintptr_t)above, 0};
  for (unsigned seed = 1; goes_on(); count_to(100000)) {
    for (int i = 0; i < 32; i++) above[i] = places[rand_r(&seed) % 4] + rand_r(&seed) % 400;
  }
  _exit(0);
}

APART static void keep_secret(void) {
  volatile char secret[4096];
  for (size_t i = 0; i < sizeof(secret); i++) secret[i] = (char)("tiqofs"[i % 6] - 1);
  while (goes_on()) count_to(1000000);
}

APART static void after_waking(void) {
  count_to(100000);
}

APART static void the_rest(void) {
  count_to(900000);
}

// The two functions are timed, since their loops may not run equally fast.
static void run_tenth(long processes, double seconds) {
  const double until_s = seconds_on(CLOCK_MONOTONIC) + seconds;
  for (long i = 0; i < processes; i++) {
    if (fork() != 0) continue;
    double spent_s = 0;
    while (seconds_on(CLOCK_MONOTONIC) < until_s) {
      usleep(200);
      spent_s -= seconds_on(CLOCK_THREAD_CPUTIME_ID);
      after_waking();
      spent_s += seconds_on(CLOCK_THREAD_CPUTIME_ID);
      the_rest();
    }
    printf("%f\n", spent_s);
    exit(0);
  }
  while (wait(NULL) > 0) {
  }
}

int main(int argc, char** argv) {
  const char* way = argc > 1 ? argv[1] : "";
  end_s = argc == 3 ? strtod(argv[2], NULL) : 0.7;
  if (strcmp(way, "chain") == 0) simulate();
  if (strcmp(way, "blocked") == 0) block_threads();
  if (strcmp(way, "signal") == 0) interrupted();
  if (strcmp(way, "region") == 0) relax();
  if (strcmp(way, "deep") == 0) descend(40);
  if (strcmp(way, "garbage") == 0) wreck();
  if (strcmp(way, "secret") == 0) keep_secret();
  if (argc > 3) run_tenth(strtol(argv[2], NULL, 10), strtod(argv[3], NULL));
  return 0;
}
