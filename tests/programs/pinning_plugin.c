// A library whose constructor waits for a thread that sets its mask. The loader's lock is held all
// the while, so a wrapper that looked a symbol up only then would hang.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

static void* pin(void* unused) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  sched_setaffinity(0, sizeof(cpus), &cpus);
  pthread_setaffinity_np(pthread_self(), sizeof(cpus), &cpus);
  return unused;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, pin, NULL);
  pthread_join(thread, NULL);
}
