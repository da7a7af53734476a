// Disturbs a thread in the middle of each kind of wait, and prints what became of the wait.
//
//   interrupted wake|cancel|handler|longjmp|fork|fork_in_handler|vfork_in_handler|clone_in_handler
//
// Each wait has a process of its own, since some of these leave a lock or a stream unusable.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char* what) {
  dprintf(STDERR_FILENO, "failed: %s: %m\n", what);
  _exit(1);
}

// What the threads wait for.

enum { kHour = 3600, kPage = 4096 };
static int empty[2], full[2], sockets[2], echo[2], end_of_child[2];
static int event, listener, epoll, held_file, file, word;
static FILE *input, *output;
static sem_t semaphore, end_of_other;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static pthread_t other_thread;
static mtx_t c11_held, c11_mutex;
static cnd_t c11_condition;
static mqd_t empty_queue, full_queue;
static pid_t child;
static const struct sockaddr_un address = {AF_UNIX, "listener"};
static struct timespec hour = {kHour, 0}, deadline;
static struct flock whole = {.l_type = F_WRLCK};
static char buffer[2 * kPage], *line;
static size_t line_size;
static eventfd_t count;
static struct iovec part = {buffer, 1};
static struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
static struct pollfd polled = {.events = POLLIN};
static struct epoll_event ready = {.events = EPOLLIN};
static fd_set readable;

static void* await_end(void* unused) {
  MUST(sem_wait(&end_of_other) == 0);
  return unused;
}

static mqd_t make_queue(void) {
  char name[32];
  snprintf(name, sizeof(name), "/interrupted-%d", getpid());
  const mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                              &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
  MUST(queue >= 0 && mq_unlink(name) == 0);
  return queue;
}

static void prepare(void) {
  MUST(pipe(empty) == 0 && pipe(full) == 0 && pipe(echo) == 0 && pipe(end_of_child) == 0);
  if ((child = fork()) == 0) {
    close(end_of_child[1]);
    _exit((int)read(end_of_child[0], buffer, 1));
  }
  const int room = fcntl(full[1], F_SETPIPE_SZ, kPage);
  for (int filled = 0; filled < room; filled += kPage) MUST(write(full[1], buffer, kPage) == kPage);
  MUST((input = fdopen(empty[0], "r")) != NULL && (output = fdopen(full[1], "w")) != NULL);
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && (event = eventfd(0, 0)) >= 0);
  unlink(address.sun_path);
  listener = socket(AF_UNIX, SOCK_STREAM, 0);
  MUST(bind(listener, &address, sizeof(address)) == 0 && listen(listener, 1) == 0);
  polled.fd = empty[0];
  FD_SET(empty[0], &readable);
  epoll = epoll_create1(0);
  MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, empty[0], &ready) == 0);
  unlink("lock");
  held_file = open("lock", O_RDWR | O_CREAT, 0600);
  file = open("lock", O_RDWR);
  MUST(flock(held_file, LOCK_EX) == 0 && fcntl(held_file, F_OFD_SETLK, &whole) == 0);
  MUST(sem_init(&semaphore, 0, 0) == 0 && sem_init(&end_of_other, 0, 0) == 0);
  MUST(pthread_mutex_lock(&held) == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0);
  MUST(mtx_init(&c11_held, mtx_plain) == thrd_success && mtx_lock(&c11_held) == thrd_success);
  MUST(mtx_init(&c11_mutex, mtx_plain) == thrd_success && cnd_init(&c11_condition) == thrd_success);
  empty_queue = make_queue();
  full_queue = make_queue();
  MUST(mq_send(full_queue, "x", 1, 0) == 0);
  MUST(pthread_create(&other_thread, NULL, await_end, NULL) == 0);
  MUST(clock_gettime(CLOCK_REALTIME, &deadline) == 0);
  deadline.tv_sec += kHour;
}

// What fortified programs call.
ssize_t __read_chk(int fd, void* to, size_t size, size_t room);
ssize_t __recv_chk(int fd, void* to, size_t size, size_t room, int flags);
size_t __fread_chk(void* to, size_t room, size_t size, size_t items, FILE* stream);
char* __fgets_chk(char* to, size_t room, int size, FILE* stream);

// What programs call that were linked for the oldest glibc. Only x86-64 has two versions.
#if defined(__x86_64__)
int old_cond_wait(pthread_cond_t*, pthread_mutex_t*);
int old_cond_signal(pthread_cond_t*);
__asm__(".symver old_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
#else
#define old_cond_wait pthread_cond_wait
#define old_cond_signal pthread_cond_signal
#endif

// The ways to end a wait.

static void feed(void) {
  MUST(write(empty[1], "x\n", 2) == 2);
}
static void drain(void) {
  static char drained[1 << 16];
  MUST(read(full[0], drained, sizeof(drained)) > 0);
}
static void send_byte(void) {
  MUST(send(sockets[1], "x", 1, 0) == 1);
}
static void add_event(void) {
  MUST(eventfd_write(event, 1) == 0);
}
static void call_listener(void) {
  MUST(connect(socket(AF_UNIX, SOCK_STREAM, 0), &address, sizeof(address)) == 0);
}
static void post(void) {
  MUST(sem_post(&semaphore) == 0);
}
static void unlock(void) {
  MUST(pthread_mutex_unlock(&held) == 0);
}
static void notify(void) {
  MUST(pthread_cond_broadcast(&condition) == 0);
}
static void notify_as_of_old(void) {
  MUST(old_cond_signal(&condition) == 0);
}
static void unlock_c11(void) {
  MUST(mtx_unlock(&c11_held) == thrd_success);
}
static void signal_c11(void) {
  MUST(cnd_signal(&c11_condition) == thrd_success);
}
static void notify_c11(void) {
  MUST(cnd_broadcast(&c11_condition) == thrd_success);
}
static void send_message(void) {
  MUST(mq_send(empty_queue, "x", 1, 0) == 0);
}
static void take_message(void) {
  MUST(mq_receive(full_queue, buffer, 1, NULL) == 1);
}
static void arrive(void) {
  pthread_barrier_wait(&barrier);
}
static void end_other(void) {
  MUST(sem_post(&end_of_other) == 0);
}
static void end_child(void) {
  MUST(write(end_of_child[1], "x", 1) == 1);
}
static void wake_futex(void) {
  MUST(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 1);
}
static void unlock_file(void) {
  MUST(close(held_file) == 0);
}

enum { kCancels = 1, kEndsOnSignal = 2, kBoth = kCancels | kEndsOnSignal };

// Name, what else ends it, how to end it, and the call. Only a signal ends a sleep.
#define WAITS(X)                                                                               \
  X(read, kBoth, feed, read(empty[0], buffer, 1))                                              \
  X(read_chk, kBoth, feed, __read_chk(empty[0], buffer, 1, 1))                                 \
  X(readv, kBoth, feed, readv(empty[0], &part, 1))                                             \
  X(recv, kBoth, send_byte, recv(sockets[0], buffer, 1, 0))                                    \
  X(recv_chk, kBoth, send_byte, __recv_chk(sockets[0], buffer, 1, 1, 0))                       \
  X(recvfrom, kBoth, send_byte, recvfrom(sockets[0], buffer, 1, 0, NULL, NULL))                \
  X(recvmsg, kBoth, send_byte, recvmsg(sockets[0], &message, 0))                               \
  X(eventfd_read, kBoth, add_event, eventfd_read(event, &count))                               \
  X(accept, kBoth, call_listener, accept(listener, NULL, NULL) > 0)                            \
  X(accept4, kBoth, call_listener, accept4(listener, NULL, NULL, 0) > 0)                       \
  X(write, kBoth, drain, write(full[1], "x", 1))                                               \
  X(writev, kBoth, drain, writev(full[1], &part, 1))                                           \
  X(fread, kBoth, feed, fread(buffer, 1, 2, input))                                            \
  X(fread_chk, kBoth, feed, __fread_chk(buffer, 2, 1, 2, input))                               \
  X(fgets, kBoth, feed, fgets(buffer, kPage, input) != NULL)                                   \
  X(fgets_chk, kBoth, feed, __fgets_chk(buffer, kPage, kPage, input) != NULL)                  \
  X(getline, kBoth, feed, getline(&line, &line_size, input))                                   \
  X(getc, kBoth, feed, getc(input))                                                            \
  X(fflush, kBoth, drain, (fputc('x', output), fflush(output)))                                \
  X(poll, kBoth, feed, poll(&polled, 1, -1))                                                   \
  X(ppoll, kBoth, feed, ppoll(&polled, 1, &hour, NULL))                                        \
  X(select, kBoth, feed, select(empty[0] + 1, &readable, NULL, NULL, NULL))                    \
  X(epoll_wait, kBoth, feed, epoll_wait(epoll, &ready, 1, -1))                                 \
  X(epoll_pwait, kBoth, feed, epoll_pwait(epoll, &ready, 1, -1, NULL))                         \
  X(nanosleep, kBoth, NULL, nanosleep(&hour, NULL))                                            \
  X(clock_nanosleep, kBoth, NULL, clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, NULL))            \
  X(usleep, kBoth, NULL, usleep(kHour * 1000000U))                                             \
  X(sleep, kBoth, NULL, sleep(kHour) > 0)                                                      \
  X(sem_wait, kBoth, post, sem_wait(&semaphore))                                               \
  X(sem_timedwait, kBoth, post, sem_timedwait(&semaphore, &deadline))                          \
  X(sem_clockwait, kBoth, post, sem_clockwait(&semaphore, CLOCK_REALTIME, &deadline))          \
  X(mutex, 0, unlock, pthread_mutex_lock(&held))                                               \
  X(cond_wait, kCancels, notify, pthread_cond_wait(&condition, &mutex))                        \
  X(old_cond_wait, kCancels, notify_as_of_old, old_cond_wait(&condition, &mutex))              \
  X(cond_timedwait, kCancels, notify, pthread_cond_timedwait(&condition, &mutex, &deadline))   \
  X(cond_clockwait, kCancels, notify,                                                          \
    pthread_cond_clockwait(&condition, &mutex, CLOCK_REALTIME, &deadline))                     \
  X(barrier, 0, arrive, pthread_barrier_wait(&barrier))                                        \
  X(join, kCancels, end_other, pthread_join(other_thread, NULL))                               \
  X(mtx_lock, 0, unlock_c11, mtx_lock(&c11_held))                                              \
  X(cnd_wait, kCancels, signal_c11, cnd_wait(&c11_condition, &c11_mutex))                      \
  X(cnd_timedwait, kCancels, notify_c11, cnd_timedwait(&c11_condition, &c11_mutex, &deadline)) \
  X(thrd_join, kCancels, end_other, thrd_join(other_thread, NULL))                             \
  X(thrd_sleep, kBoth, NULL, thrd_sleep(&hour, NULL))                                          \
  X(mq_receive, kBoth, send_message, mq_receive(empty_queue, buffer, 1, NULL))                 \
  X(mq_timedreceive, kBoth, send_message,                                                      \
    mq_timedreceive(empty_queue, buffer, 1, NULL, &deadline))                                  \
  X(mq_send, kBoth, take_message, mq_send(full_queue, "x", 1, 0))                              \
  X(mq_timedsend, kBoth, take_message, mq_timedsend(full_queue, "x", 1, 0, &deadline))         \
  X(futex, kEndsOnSignal, wake_futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))  \
  X(flock, kEndsOnSignal, unlock_file, flock(file, LOCK_EX))                                   \
  X(lockf, kBoth, unlock_file, lockf(file, F_LOCK, 0))                                         \
  X(fcntl, kBoth, unlock_file, fcntl(file, F_SETLKW, &whole))                                  \
  X(waitpid, kBoth, end_child, waitpid(child, NULL, 0) == child)                               \
  X(wait4, kBoth, end_child, wait4(child, NULL, 0, NULL) == child)

#define DEFINE(name, ends, release, call) \
  static long wait_in_##name(void) {      \
    return (long)(call);                  \
  }
WAITS(DEFINE)

#define LIST(name, ends, release, call) {#name, ends, release, wait_in_##name},
static const struct Wait {
  const char* name;
  int ends;
  void (*release)(void);
  long (*call)(void);
} waits[] = {WAITS(LIST)};

// The disturbances.

enum { kWake, kCancel, kFork, kHandler, kJump, kForkInHandler, kVfork, kClone, kWays };
static const char* const ways[kWays] = {"wake",
                                        "cancel",
                                        "fork",
                                        "handler",
                                        "longjmp",
                                        "fork_in_handler",
                                        "vfork_in_handler",
                                        "clone_in_handler"};

static int way;
static const struct Wait* chosen;
static atomic_int waiting_tid;
static volatile sig_atomic_t is_copy;
static sem_t handled;
static sigjmp_buf escape;

// Waits and wake-ups that a handler may make, which nest inside the wait that it has interrupted.
static void hand_over(void) {
  char byte = 0;
  MUST(write(echo[1], "x", 1) == 1 && read(echo[0], &byte, 1) == 1 && byte == 'x');
  MUST(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
}

static void reap(pid_t pid) {
  int status = 0;
  MUST(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

static void run_vfork(void) {
  // NOLINTBEGIN(clang-analyzer-*): vfork is what is tested
  const pid_t pid = vfork();
  if (pid == 0) {
    hand_over();
    _exit(close(empty[0]) + close(empty[1]) + close(event));
  }
  // NOLINTEND(clang-analyzer-*)
  reap(pid);
}

// It leaves errno to the calls that it makes, none of which fails.
static void handler(int signal) {
  (void)signal;
  hand_over();
  if (way == kVfork) run_vfork();
  if (way == kForkInHandler || way == kClone) {
    // The raw call runs no fork handlers.
    const pid_t pid = way == kClone ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
    if (pid == 0) {
      is_copy = 1;
      hand_over();
      // The copy goes back into the wait, unless nobody would ever end that.
      if ((chosen->ends & kEndsOnSignal) != 0) return;
      _exit(0);
    }
    reap(pid);
  }
  MUST(sem_post(&handled) == 0);
  if (way == kJump) siglongjmp(escape, 1);
}

static void say(void* what) {
  dprintf(STDOUT_FILENO, "%s: %s\n", chosen->name, (const char*)what);
}

static void call_and_tell(void) {
  if (sigsetjmp(escape, 1) != 0) {
    say("jumped out");
    return;
  }
  waiting_tid = (int)syscall(SYS_gettid);
  errno = EDOM;
  const long result = chosen->call();
  const int error = errno;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  dprintf(STDOUT_FILENO, "%s: %ld, %s%s\n", chosen->name, result, strerror(error),
          is_copy ? ", in the copy" : "");
  if (is_copy) _exit(0);
}

static void* waiter(void* unused) {
  MUST(pthread_mutex_lock(&mutex) == 0 && mtx_lock(&c11_mutex) == thrd_success);
  pthread_cleanup_push(say, "cancelled");
  call_and_tell();
  pthread_cleanup_pop(0);
  hand_over();
  return unused;
}

static int is_asleep(int tid) {
  char text[512] = "";
  snprintf(text, sizeof(text), "/proc/self/task/%d/stat", tid);
  const int fd = open(text, O_RDONLY);
  MUST(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
  return strstr(text, ") S ") != NULL;
}

static void await_sleep(void) {
  while (waiting_tid == 0 || !is_asleep(waiting_tid)) usleep(100);
}

static void disturb(pthread_t thread) {
  if (way == kCancel) {
    MUST(pthread_cancel(thread) == 0);
    if ((chosen->ends & kCancels) == 0) chosen->release();
    return;
  }
  if (way == kFork) {
    const pid_t pid = fork();
    if (pid == 0) {
      hand_over();
      _exit(0);
    }
    reap(pid);
  }
  if (way < kHandler && chosen->release != NULL) {
    chosen->release();
    return;
  }
  MUST(pthread_kill(thread, SIGUSR1) == 0 && sem_wait(&handled) == 0);
  if (way != kJump && (chosen->ends & kEndsOnSignal) == 0) chosen->release();
}

static void play(void) {
  pthread_t thread;
  prepare();
  MUST(sem_init(&handled, 0, 0) == 0);
  MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
  MUST(pthread_create(&thread, NULL, waiter, NULL) == 0);
  await_sleep();
  disturb(thread);
  MUST(pthread_join(thread, NULL) == 0);
  hand_over();
  end_child();
  MUST(waitpid(child, NULL, 0) == child || errno == ECHILD);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  while (way < kWays && strcmp(argv[1], ways[way]) != 0) way++;
  if (way == kWays) return 2;
  for (chosen = waits; chosen != waits + sizeof(waits) / sizeof(waits[0]); chosen++) {
    const pid_t pid = fork();
    if (pid == 0) {
      play();
      _exit(0);
    }
    reap(pid);
  }
  return 0;
}
