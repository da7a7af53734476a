// Calls a function that the shim wraps from a place where libc's own just works.
//
//   cramped own_tls|no_tls|signal_stack CALL
#define _GNU_SOURCE
#include <alloca.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kGuard = 1 << 16, kStack = 1 << 15, kStatus = 3 };
#if defined(__aarch64__)
enum { kLeft = 512 };  // its frames are larger
#else
enum { kLeft = 384 };
#endif
enum {
  kExit,
  kExitToo,
  kSetMask,
  kWait,
  kPrctl,
  kSyscall,
  kExec,
  kPipe,
  kSocket,
  kPost,
  kSleep,
  kPoll,
  kFutex,
  kFileLock,
  kRangeLock,
  kCalls
};
static const char* const names[kCalls] = {
    "_exit",  "_Exit",    "sched_setaffinity", "waitpid", "prctl", "syscall", "execve", "pipe",
    "socket", "sem_post", "nanosleep",         "poll",    "futex", "flock",   "fcntl"};

static int chosen, status, file, pipe_ends[2], socket_ends[2];
static sem_t semaphore;
static cpu_set_t mask;
static char* bottom;

// Without a stack protector, which would read thread-local data.
__attribute__((no_stack_protector)) static int call(void* unused) {
  static char* const words[] = {"sh", "-c", "exit 3", NULL};
  static const struct timespec moment = {0, 1000};
  static const struct flock whole = {.l_type = F_WRLCK};
  static struct pollfd room = {.events = POLLOUT};
  static char byte;
  (void)unused;
  if (chosen == kExitToo) _Exit(kStatus);
  if (chosen == kSetMask && sched_setaffinity(0, sizeof(mask), &mask) != 0) _exit(1);
  if (chosen == kWait && (waitpid(-1, &status, 0) < 0 || !WIFSIGNALED(status))) _exit(1);
  if (chosen == kPrctl && prctl(PR_SET_PTRACER, 0) > 0) _exit(1);
  if (chosen == kSyscall && syscall(SYS_getpid) <= 0) _exit(1);
  if (chosen == kExec) execve("/bin/sh", words, environ);
  if (chosen == kPipe && write(pipe_ends[1], "x", 1) != read(pipe_ends[0], &byte, 1)) _exit(1);
  if (chosen == kSocket && send(socket_ends[1], "x", 1, 0) != recv(socket_ends[0], &byte, 1, 0))
    _exit(1);
  if (chosen == kPost && sem_post(&semaphore) != 0) _exit(1);
  if (chosen == kSleep && nanosleep(&moment, NULL) != 0) _exit(1);
  room.fd = pipe_ends[1];
  if (chosen == kPoll && poll(&room, 1, -1) != 1) _exit(1);
  if (chosen == kFutex && syscall(SYS_futex, &status, FUTEX_WAKE, 1) != 0) _exit(1);
  if (chosen == kFileLock && flock(file, LOCK_EX) != 0) _exit(1);
  if (chosen == kRangeLock && fcntl(file, F_SETLKW, &whole) != 0) _exit(1);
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
  file = open("lock", O_RDWR | O_CREAT, 0600);
  if (pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) != 0) return 2;
  if (file < 0 || sem_init(&semaphore, 1, 0) != 0) return 2;
  if (strcmp(argv[1], "signal_stack") == 0) on_signal_stack();
  char* pointer = strcmp(argv[1], "own_tls") == 0 ? tls + kStack / 2 : NULL;
  const int flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD;
  if (waitpid(clone(call, stack + kStack, flags, NULL, NULL, pointer, NULL), &status, 0) < 0)
    return 2;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
