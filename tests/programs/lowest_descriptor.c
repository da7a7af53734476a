// Closes standard input and opens a file in its place, while threads that open nothing come and go.
// At the end one of them ends the process, as the opening goes on.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* pin(void* unused) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) sched_setaffinity(0, sizeof(mask), &mask);
  return unused;
}

static void* start_threads(void* unused) {
  for (int i = 0; i < 1000; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, pin, unused) == 0) pthread_join(thread, NULL);
  }
  exit(0);
}

int main(void) {
  pthread_t starter;
  close(0);
  pthread_create(&starter, NULL, start_threads, NULL);
  while (open("/dev/null", O_RDONLY) == 0) close(0);
  puts("open returned another descriptor");
  fflush(stdout);
  _exit(1);
}
