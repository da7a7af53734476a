// A library whose constructor makes the process's first waits, partly in a thread that it waits
// for. Linked to a program, it runs before the shim's constructor. Under dlopen, the loader's lock
// is held.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_ready;

static void* hand_over(void* unused) {
  int ends[2];
  char byte = 0;
  sem_t semaphore;
  if (pipe(ends) != 0 || write(ends[1], "x", 1) != 1) abort();
  struct pollfd polled = {.fd = ends[0], .events = POLLIN};
  if (poll(&polled, 1, -1) != 1 || read(ends[0], &byte, 1) != 1) abort();
  if (flock(ends[0], LOCK_EX) != 0 || usleep(1) != 0 || sem_init(&semaphore, 0, 0) != 0) abort();
  if (sem_post(&semaphore) != 0 || sem_wait(&semaphore) != 0) abort();
  pthread_mutex_lock(&mutex);
  is_ready = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return unused;
}

// dlsym would clear the error before it is asked for, or free its text before it is written.
static void tell_of_missing_library(void) {
  if (dlopen("libabsent.so", RTLD_NOW) != NULL) abort();
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  const char* error = dlerror();
  if (error == NULL) abort();
  fwrite(error, 1, strlen(error), stdout);
  putchar('\n');
  fflush(stdout);
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  tell_of_missing_library();
  pthread_mutex_lock(&mutex);
  if (pthread_create(&thread, NULL, hand_over, NULL) != 0) abort();
  while (!is_ready) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
  puts("started");
  fflush(stdout);
}
