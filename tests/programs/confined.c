// Installs a seccomp filter that kills it for any system call that it does not need, and goes on.
//
//   confined prctl|syscall|libc|inline|strict _exit|exit|thread|fork|exec|waits
//
// The first word says how the filter gets in: `libc` and `inline` go past any preloaded wrapper.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../marks/perfwrap.h"

static struct sock_filter rules[128];
static unsigned short count;

static void add(const int* calls, unsigned action) {
  for (; *calls >= 0; calls++) {
    rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
  }
}

// Elsewhere it is enough that the filter goes past the shim.
static long inline_seccomp(const struct sock_fprog* filter) {
#if defined(__x86_64__)
  long result = SYS_seccomp;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(filter)
                   : "rcx", "r11", "memory");
  return result;
#else
  long (*call)(long, ...) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "syscall");
  return call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter);
#endif
}

static long install(const char* way, const char* then) {
  const int is_libc = strcmp(way, "libc") == 0;
  int (*control)(int, ...) = prctl;
  if (is_libc) control = dlsym(dlopen("libc.so.6", RTLD_LAZY), "prctl");
  if (strcmp(way, "strict") == 0) return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
  rules[count++] =
      (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  // The loader needs many calls, so for a new program the filter lists what it forbids.
  const int forbids = is_libc || strcmp(then, "exec") == 0;
  if (forbids) {
    add((int[]){SYS_getrusage, SYS_getppid, SYS_capget, SYS_statfs, SYS_sched_getaffinity,
                SYS_clock_gettime, -1},
        SECCOMP_RET_KILL_PROCESS);
  } else {
    add((int[]){SYS_write, SYS_exit_group, -1}, SECCOMP_RET_ALLOW);
  }
  if (strcmp(then, "thread") == 0 || strcmp(then, "fork") == 0) {
    add((int[]){SYS_clone, SYS_clone3, SYS_mmap, SYS_mprotect, SYS_madvise, SYS_futex, SYS_exit,
                SYS_rseq, SYS_set_robust_list, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_brk,
                SYS_getrandom, SYS_wait4, -1},
        SECCOMP_RET_ALLOW);
  }
  if (strcmp(then, "waits") == 0) {
    add((int[]){SYS_read, SYS_ppoll, SYS_clock_nanosleep, SYS_flock, -1}, SECCOMP_RET_ALLOW);
  }
  rules[count++] = (struct sock_filter)BPF_STMT(
      BPF_RET | BPF_K, forbids ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
  const struct sock_fprog filter = {count, rules};
  if (control(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  if (strcmp(way, "inline") == 0) return inline_seccomp(&filter);
  if (strcmp(way, "syscall") == 0)
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
  return control(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void* nothing(void* unused) {
  return unused;
}

// The strict mode allows only the first two calls.
static int wait_in_each_way(const int* ends, int is_strict) {
  char byte = 0;
  sem_t semaphore;
  if (write(ends[1], "x", 1) != 1 || read(ends[0], &byte, 1) != 1) return 1;
  if (sem_init(&semaphore, 1, 0) != 0 || sem_post(&semaphore) != 0 || sem_wait(&semaphore) != 0)
    return 1;
  if (is_strict) return 0;
  struct pollfd room = {.fd = ends[1], .events = POLLOUT};
  return ppoll(&room, 1, NULL, NULL) != 1 || usleep(1000) != 0 || flock(ends[0], LOCK_EX) != 0;
}

int main(int argc, char** argv) {
  int ends[2];
  if (argc != 3 || pipe(ends) != 0) return 2;
  perfwrap_step(1);
  if (install(argv[1], argv[2]) != 0) return 2;
  perfwrap_step(1);
  pthread_t thread;
  int status = 0;
  if (strcmp(argv[2], "thread") == 0 && pthread_create(&thread, NULL, nothing, NULL) == 0)
    pthread_join(thread, NULL);
  if (strcmp(argv[2], "fork") == 0 && (fork() == 0 || wait(&status) < 0)) _exit(0);
  if (strcmp(argv[2], "exec") == 0) execl("/bin/echo", "echo", "done", NULL);
  if (strcmp(argv[2], "waits") == 0)
    status = wait_in_each_way(ends, strcmp(argv[1], "strict") == 0);
  if (status != 0 || write(1, "done\n", 5) != 5) return 1;
  if (strcmp(argv[1], "strict") == 0) syscall(SYS_exit, 0);
  if (strcmp(argv[2], "_exit") == 0) _exit(0);
  return 0;
}
