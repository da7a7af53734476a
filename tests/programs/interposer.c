// A user's own preload, which wraps some of what the shim wraps and finds the next by dlsym.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* mask) {
  int (*next)(pid_t, size_t, const cpu_set_t*) = dlsym(RTLD_NEXT, "sched_setaffinity");
  dprintf(1, "the user's sched_setaffinity\n");
  return next(pid, size, mask);
}

int execvp(const char* file, char* const words[]) {
  int (*next)(const char*, char* const*) = dlsym(RTLD_NEXT, "execvp");
  dprintf(1, "the user's execvp\n");
  return next(file, words);
}
