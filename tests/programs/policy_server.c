// Four actors ask one server for each action, and it is the slower side.
//
//   policy_server c11|queues
//
// The first way has C11's threads, and the second has processes with POSIX message queues.
#include <fcntl.h>
#include <mqueue.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum { kActors = 4, kSteps = 100, kServer = kActors };

typedef struct {
  mqd_t queue;
  mtx_t mutex;
  cnd_t has_letter;
  char letters[kActors];
  int put, taken;
} Mailbox;

static Mailbox mailboxes[kActors + 1];
static int has_queues;

static void put(Mailbox* box, char letter) {
  if (has_queues) {
    mq_send(box->queue, &letter, 1, 0);
    return;
  }
  mtx_lock(&box->mutex);
  box->letters[box->put++ % kActors] = letter;
  mtx_unlock(&box->mutex);
  cnd_signal(&box->has_letter);
}

static int take(Mailbox* box) {
  char letter = 0;
  if (has_queues) {
    mq_receive(box->queue, &letter, 1, NULL);
    return letter;
  }
  mtx_lock(&box->mutex);
  while (box->taken == box->put) cnd_wait(&box->has_letter, &box->mutex);
  letter = box->letters[box->taken++ % kActors];
  mtx_unlock(&box->mutex);
  return letter;
}

static long cpu_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void burn(long us) {
  for (const long end = cpu_us() + us; cpu_us() < end;) {
    for (volatile int i = 0; i < 10000; ++i) continue;
  }
}

__attribute__((noinline)) static void forward(void) {
  burn(4000);
}

static int serve(void* unused) {
  (void)unused;
  for (int request = 0; request < kActors * kSteps; ++request) {
    const int actor = take(&mailboxes[kServer]);
    forward();
    put(&mailboxes[actor], 0);
  }
  return 0;
}

static int act(void* own) {
  const char actor = (char)((Mailbox*)own - mailboxes);
  for (int step = 0; step < kSteps; ++step) {
    put(&mailboxes[kServer], actor);
    take(own);
    burn(500);
  }
  return actor;
}

static int run_threads(void) {
  thrd_t threads[kActors + 1];
  for (int i = 0; i <= kActors; ++i) {
    mtx_init(&mailboxes[i].mutex, mtx_plain);
    cnd_init(&mailboxes[i].has_letter);
  }
  for (int i = 0; i <= kActors; ++i)
    thrd_create(&threads[i], i == kServer ? serve : act, &mailboxes[i]);
  for (int i = 0; i < kActors; ++i) {
    int result = -1;
    if (thrd_join(threads[i], &result) != thrd_success || result != i) return 1;
  }
  return thrd_join(threads[kServer], NULL);
}

static int run_processes(void) {
  char name[32];
  snprintf(name, sizeof(name), "/policy-%d", getpid());
  for (int i = 0; i <= kActors; ++i) {
    mailboxes[i].queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                                 &(struct mq_attr){.mq_maxmsg = kActors, .mq_msgsize = 1});
    if (mailboxes[i].queue < 0 || mq_unlink(name) != 0) return 1;
  }
  if (fork() == 0) exit(serve(NULL));
  for (int i = 0; i < kActors; ++i) {
    if (fork() == 0) exit(act(&mailboxes[i]) != i);
  }
  while (wait(NULL) > 0) continue;
  return 0;
}

int main(int argc, char** argv) {
  has_queues = argc > 1 && strcmp(argv[1], "queues") == 0;
  return has_queues ? run_processes() : run_threads();
}
