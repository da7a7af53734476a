// Two ranks with MPI_THREAD_MULTIPLE. Threads exchange messages at once, and each leaves its last
// receive for the main thread to complete.
#include <pthread.h>

#include "tally.h"

enum { kThreads = 3, kRounds = 60 };

static struct Lane {
  int tag;
  char in[64];
  MPI_Request last;
} lanes[kThreads];

static void* exchange(void* data) {
  static const char out[64];
  struct Lane* lane = data;
  for (int round = 1; round <= kRounds; round++) {
    MPI_Irecv(lane->in, 64, MPI_CHAR, 1 - rank, lane->tag, MPI_COMM_WORLD, &lane->last);
    MPI_Send(out, round, MPI_CHAR, 1 - rank, lane->tag, MPI_COMM_WORLD);
    if (round < kRounds) MPI_Wait(&lane->last, MPI_STATUS_IGNORE);
  }
  return NULL;
}

int main(int argc, char** argv) {
  int provided = 0;
  CALL(0, Init_thread, &argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  check(provided == MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) {
    lanes[i].tag = i;
    pthread_create(&threads[i], NULL, exchange, &lanes[i]);
  }
  for (int i = 0; i < kThreads; i++) {
    pthread_join(threads[i], NULL);
    CALL(0, Wait, &lanes[i].last, MPI_STATUS_IGNORE);
    tally("MPI_Irecv", kRounds, kRounds * (kRounds + 1) / 2);
    tally("MPI_Send", kRounds, kRounds * (kRounds + 1) / 2);
    tally("MPI_Wait", kRounds - 1, 0);
  }
  finish();
}
