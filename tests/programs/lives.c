// Makes threads and processes in every way there is. Each uses 30 ms of CPU time, less than the
// agent may need to notice it, and prints "WAY TID".
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void live(const char* way) {
  struct timespec used = {0, 0};
  while (used.tv_nsec < 30000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  dprintf(1, "%s %d\n", way, gettid());
}

static void* returning(void* way) {
  live(way);
  return NULL;
}

static void* exiting(void* way) {
  live(way);
  pthread_exit(NULL);
}

static cpu_set_t own_cpu(void) {
  cpu_set_t cpu;
  CPU_ZERO(&cpu);
  CPU_SET(sched_getcpu(), &cpu);
  return cpu;
}

static void* pinning(void* way) {
  cpu_set_t cpu = own_cpu();
  pthread_setaffinity_np(pthread_self(), sizeof(cpu), &cpu);
  return returning(way);
}

static void run_thread(void* (*function)(void*), char* way, const pthread_attr_t* attributes) {
  pthread_t thread;
  pthread_create(&thread, attributes, function, way);
  pthread_join(thread, NULL);
}

static void use_memory_and_files(void) {
  enum { kBytes = 64 << 20 };
  char* memory = malloc(kBytes);
  memset(memory, 1, kBytes);
  int null = open("/dev/null", O_WRONLY);
  if (write(null, memory, kBytes) != kBytes) _exit(1);
  dprintf(1, "memory %d\n", gettid());
}

int main(int argc, char** argv) {
  if (argc == 2) {
    live(argv[1]);
    return 0;
  }
  run_thread(returning, "thread", NULL);
  run_thread(exiting, "pthread_exit", NULL);
  run_thread(pinning, "pinning", NULL);
  pthread_attr_t attributes;
  cpu_set_t cpu = own_cpu();
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof(cpu), &cpu);
  run_thread(returning, "pinned", &attributes);

  if (fork() == 0) {
    closefrom(3);
    live("fork");
    _exit(0);
  }
  if (fork() == 0) {
    use_memory_and_files();
    exit(0);
  }
  if (fork() == 0) execl(argv[0], argv[0], "exec", NULL);
  if (vfork() == 0) {
    execl(argv[0], argv[0], "vfork", NULL);
    _exit(1);
  }
  pid_t child = 0;
  char* command[] = {argv[0], "spawn", NULL};
  posix_spawn(&child, argv[0], NULL, NULL, command, environ);
  while (wait(NULL) > 0) {
  }
  dprintf(1, "main %d\n", gettid());
}
