// Calls a function that the shim wraps from a place where libc's own just works.
//
//   cramped own_tls|no_tls|signal_stack _exit|_Exit|sched_setaffinity|waitpid|prctl|syscall|execve
#define _GNU_SOURCE
#include <alloca.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kGuard = 1 << 16, kStack = 1 << 15, kLeft = 384, kStatus = 3 };
enum { kExit, kExitToo, kSetMask, kWait, kPrctl, kSyscall, kExec, kCalls };
static const char* const names[kCalls] = {
    "_exit", "_Exit", "sched_setaffinity", "waitpid", "prctl", "syscall", "execve"};

static int chosen, status;
static cpu_set_t mask;
static char* bottom;

// Without a stack protector, which would read thread-local data.
__attribute__((no_stack_protector)) static int call(void* unused) {
  static char* const words[] = {"sh", "-c", "exit 3", NULL};
  (void)unused;
  if (chosen == kExitToo) _Exit(kStatus);
  if (chosen == kSetMask && sched_setaffinity(0, sizeof(mask), &mask) != 0) _exit(1);
  if (chosen == kWait && (waitpid(-1, &status, 0) < 0 || !WIFSIGNALED(status))) _exit(1);
  if (chosen == kPrctl && prctl(PR_SET_PTRACER, 0) > 0) _exit(1);
  if (chosen == kSyscall && syscall(SYS_getpid) <= 0) _exit(1);
  if (chosen == kExec) execve("/bin/sh", words, environ);
  _exit(kStatus);
}

// The kernel's frame differs between processors, so the buffer takes all but kLeft bytes.
static void handler(int signal) {
  volatile char* buffer = alloca((char*)__builtin_frame_address(0) - bottom - kLeft);
  buffer[0] = (char)signal;
  call(NULL);
  buffer[0] = 0;
}

static void on_signal_stack(void) {
  if (chosen == kWait && fork() == 0) raise(SIGKILL);
  bottom =
      (char*)mmap(NULL, kGuard + kStack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + kGuard;
  mprotect(bottom, kStack, PROT_READ | PROT_WRITE);
  sigaltstack(&(stack_t){.ss_sp = bottom, .ss_size = kStack}, NULL);
  sigaction(SIGABRT, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  abort();
}

int main(int argc, char** argv) {
  static _Alignas(64) char stack[kStack], tls[kStack];
  if (argc != 3) return 2;
  while (chosen < kCalls && strcmp(argv[2], names[chosen]) != 0) chosen++;
  if (chosen == kCalls || sched_getaffinity(0, sizeof(mask), &mask) != 0) return 2;
  if (strcmp(argv[1], "signal_stack") == 0) on_signal_stack();
  char* pointer = strcmp(argv[1], "own_tls") == 0 ? tls + kStack / 2 : NULL;
  const int flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD;
  if (waitpid(clone(call, stack + kStack, flags, NULL, NULL, pointer, NULL), &status, 0) < 0)
    return 2;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
