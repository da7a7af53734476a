// Two ranks that poll for each other's messages.
//
//   mpi_polls every_way      with each function that polls, and counts the calls
//   mpi_polls work STEPS     rank 0 waits half a second, and computes that many steps after each
//   poll mpi_polls bursts         the same, but it polls 2,000 times and then computes for 5 ms
//   mpi_polls naps           the same, but it sleeps instead
//
// The last three print the share of the waiting that the loop takes without its polls, and the
// seconds of waiting.
#include <time.h>

#include "tally.h"

enum { kRequests = 5, kRounds = 40, kLargest = 1 << 18 };
static char inbox[kRequests][kLargest], outbox[kLargest];
static MPI_Request requests[kRequests];

static double cpu_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void compute(long steps) {
  for (unsigned long i = 0, x = 1; i < (unsigned long)steps; i++) {
    x = x * x + i;
    __asm__ volatile("" : "+r"(x));
  }
}

// Returns how many of the requests are complete.
static int poll_once(int way, int count) {
  int flag = 0, index = 0, indices[kRequests];
  MPI_Message message;
  if (way == 0) CALL(0, Testall, count, requests, &flag, MPI_STATUSES_IGNORE);
  if (way == 1) CALL(0, Testany, count, requests, &index, &flag, MPI_STATUS_IGNORE);
  if (way == 2) CALL(0, Testsome, count, requests, &flag, indices, MPI_STATUSES_IGNORE);
  if (way < 3) return way == 0 ? flag * count : flag;
  CALL(0, Iprobe, 1, kRequests, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  CALL(0, Improbe, 1, kRequests, MPI_COMM_WORLD, &flag, &message, MPI_STATUS_IGNORE);
  int completed = 0;
  for (int i = 0; i < count; i++) {
    const int was_active = requests[i] != MPI_REQUEST_NULL;
    CALL(0, Request_get_status, requests[i], &flag, MPI_STATUS_IGNORE);
    CALL(0, Test, &requests[i], &flag, MPI_STATUS_IGNORE);
    completed += was_active && flag;
  }
  return completed;
}

static void every_way(void) {
  for (int round = 0; round < kRounds; round++) {
    const int count = 1 + round % kRequests;
    for (int i = 0; i < count; i++) {
      const int bytes = i == 0 && round % 3 == 0 ? kLargest : round + i;
      if (rank == 0)
        CALL(bytes, Irecv, inbox[i], kLargest, MPI_CHAR, 1, i, MPI_COMM_WORLD, &requests[i]);
      if (rank == 1) nanosleep(&(struct timespec){0, 300000}, NULL);
      if (rank == 1) CALL(bytes, Send, outbox, bytes, MPI_CHAR, 0, i, MPI_COMM_WORLD);
    }
    for (int done = 0; rank == 0 && done < count;) done += poll_once(round % 4, count);
    CALL(0, Barrier, MPI_COMM_WORLD);
  }
}

static void between_polls(const char* way, long steps, long poll) {
  if (*way == 'w') compute(steps);
  if (*way == 'b' && poll % 2000 == 0) compute(5000000);
  if (*way == 'n' && poll % 2000 == 0) nanosleep(&(struct timespec){0, 5000000}, NULL);
}

static void wait_by_polling(const char* way, long steps) {
  if (rank == 1) {
    nanosleep(&(struct timespec){0, 500000000}, NULL);
    CALL(1, Send, outbox, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    return;
  }
  CALL(1, Irecv, inbox[0], 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[0]);
  long polls = 0;
  const double start_s = cpu_s(), began_s = MPI_Wtime();
  for (int flag = 0; !flag;) {
    MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    between_polls(way, steps, ++polls);
  }
  const double middle_s = cpu_s(), waited_s = MPI_Wtime() - began_s;
  for (long poll = 1; *way != 'n' && poll <= polls; poll++) between_polls(way, steps, poll);
  printf("%f %f\n", (cpu_s() - middle_s) / (middle_s - start_s), waited_s);
  tally("MPI_Test", polls, 0);
}

int main(int argc, char** argv) {
  CALL(0, Init, &argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "every_way") == 0) {
    every_way();
  } else {
    wait_by_polling(argv[1], argc > 2 ? strtol(argv[2], NULL, 10) : 0);
  }
  finish();
}
