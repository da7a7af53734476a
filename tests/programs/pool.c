// A pool of busy workers that runs for a given time.
//
//   pool KIND WORKERS SECONDS
//
//   fork       forked processes           threads    threads
//   pinned     worker N on CPU N          matlab     processes with a MATLAB worker's command line
//   lockstep   processes that sleep at a barrier after every 2 ms of work
//   churn      processes that live for 20 ms and are replaced
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds;

static double now_s(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void compute(clockid_t clock, double span_s) {
  for (double end_s = now_s(clock) + span_s; now_s(clock) < end_s;) {
    for (volatile int i = 0; i < 20000; i++) {
    }
  }
}

static void* work(void* unused) {
  compute(CLOCK_MONOTONIC, seconds);
  return unused;
}

static pthread_barrier_t* shared_barrier(int workers) {
  pthread_barrier_t* barrier =
      mmap(NULL, sizeof(*barrier), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(barrier, &attributes, workers);
  return barrier;
}

static void be_worker(char** argv, int index, pthread_barrier_t* barrier) {
  const char* kind = argv[1];
  if (strcmp(kind, "matlab") == 0) {
    execl("/proc/self/exe", "MATLAB", "-dmlworker", "-noFigureWindows", argv[3], NULL);
  } else if (strcmp(kind, "pinned") == 0) {
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(index, &cpu);
    if (sched_setaffinity(0, sizeof(cpu), &cpu) != 0) _exit(1);
  }
  if (strcmp(kind, "lockstep") == 0) {
    for (int step = 0; step < seconds * 250; step++) {
      compute(CLOCK_THREAD_CPUTIME_ID, 0.002);
      pthread_barrier_wait(barrier);
    }
  } else {
    compute(CLOCK_MONOTONIC, strcmp(kind, "churn") == 0 ? 0.02 : seconds);
  }
  _exit(0);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  seconds = strtod(argv[3], NULL);
  if (strcmp(argv[1], "-dmlworker") == 0) return work(NULL) != NULL;
  int workers = (int)strtol(argv[2], NULL, 10);
  if (strcmp(argv[1], "threads") == 0) {
    pthread_t threads[256];
    for (int i = 0; i < workers; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < workers; i++) pthread_join(threads[i], NULL);
    return 0;
  }
  pthread_barrier_t* barrier = shared_barrier(workers);
  double end_s = now_s(CLOCK_MONOTONIC) + seconds;
  int failed = 0;
  do {
    for (int i = 0; i < workers; i++) {
      if (fork() == 0) be_worker(argv, i, barrier);
    }
    for (int status = 0; wait(&status) > 0;) failed |= status;
  } while (strcmp(argv[1], "churn") == 0 && now_s(CLOCK_MONOTONIC) < end_s);
  return failed != 0;
}
