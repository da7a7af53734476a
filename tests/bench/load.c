// Jobs for measuring what perfwrap costs outside MPI.
//
//   load threads N SECONDS    N threads compute
//   load deep N SECONDS       the same 30 calls deep, and it prints for how long they ran
//   undisturbed load naps N SECONDS       N threads each work for a moment, ten times a second load
//   ranks N SECONDS      the same in N processes load spawn N              starts /bin/true N
//   times, and prints the mean time of one in ns load switch N             two threads wake each
//   other N times, and it prints the mean time of
//                             a switch
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char** environ;

static double now_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void* compute(void* end_s) {
  while (now_s() < *(double*)end_s) {
  }
  return NULL;
}

// Any longer between two readings of the clock, and the thread was interrupted.
static const double longest_step_s = 1e-6;

// NOLINTNEXTLINE(misc-no-recursion): for the depth
__attribute__((noinline)) static double undisturbed_s(int depth, double end_s) {
  volatile double total_s = 0;
  if (depth > 1) total_s = undisturbed_s(depth - 1, end_s);
  for (double last_s = now_s(); depth == 1 && last_s < end_s;) {
    const double step_s = now_s() - last_s;
    if (step_s < longest_step_s) total_s += step_s;
    last_s += step_s;
  }
  return total_s;
}

static void* compute_deep(void* seconds) {
  *(double*)seconds = undisturbed_s(30, *(double*)seconds);
  return NULL;
}

static int run_deep(long count, double end_s) {
  enum { kMostThreads = 1024 };
  static pthread_t threads[kMostThreads];
  static double seconds[kMostThreads];
  double total_s = 0;
  for (long i = 0; i < count; i++) {
    if (i == kMostThreads) return 2;
    seconds[i] = end_s;
    if (pthread_create(&threads[i], NULL, compute_deep, &seconds[i]) != 0) return 1;
  }
  for (long i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    total_s += seconds[i];
  }
  printf("undisturbed_s %f\n", total_s);
  return 0;
}

static void* nap(void* end_s) {
  while (now_s() < *(double*)end_s) {
    double moment_s = now_s() + 30e-6;
    compute(&moment_s);
    nanosleep(&(struct timespec){0, 100000000}, NULL);
  }
  return NULL;
}

static sem_t ping, pong;

static void* answer(void* unused) {
  while (sem_wait(&ping) == 0) sem_post(&pong);
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  long count = strtol(argv[2], NULL, 10);
  double start_s = now_s();
  if (strcmp(argv[1], "spawn") == 0) {
    char* command[] = {"/bin/true", NULL};
    for (long i = 0; i < count; i++) {
      pid_t child = 0;
      if (posix_spawn(&child, command[0], NULL, NULL, command, environ) != 0) return 1;
      waitpid(child, NULL, 0);
    }
    printf("ns_per_call %.0f\n", (now_s() - start_s) * 1e9 / (double)count);
    return 0;
  }
  if (strcmp(argv[1], "switch") == 0) {
    pthread_t other;
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    if (pthread_create(&other, NULL, answer, NULL) != 0) return 1;
    for (long i = 0; i < count; i++) {
      sem_post(&ping);
      sem_wait(&pong);
    }
    printf("ns_per_call %.0f\n", (now_s() - start_s) * 1e9 / 2 / (double)count);
    return 0;
  }
  static double end_s;
  end_s = start_s + (argc > 3 ? strtod(argv[3], NULL) : 1);
  if (strcmp(argv[1], "deep") == 0) return run_deep(count, end_s);
  void* (*work)(void*) = strcmp(argv[1], "threads") == 0 ? compute : nap;
  if (strcmp(argv[1], "ranks") == 0) {
    for (long i = 0; i < count; i++) {
      if (fork() == 0) return work(&end_s) != NULL;
    }
    while (wait(NULL) > 0) {
    }
    return 0;
  }
  for (long i = 1; i < count; i++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, &end_s) != 0) return 1;
  }
  work(&end_s);
}
