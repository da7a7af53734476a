// Threads that each make one MPI call and end, a few at a time.
#include <pthread.h>

#include "tally.h"

enum { kThreads = 4000, kAtOnce = 4 };

static void* task(void* unused) {
  MPI_Send(&unused, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  return NULL;
}

int main(int argc, char** argv) {
  int provided = 0;
  CALL(0, Init_thread, &argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int started = 0; started < kThreads; started += kAtOnce) {
    pthread_t threads[kAtOnce];
    for (int i = 0; i < kAtOnce; i++) pthread_create(&threads[i], NULL, task, NULL);
    for (int i = 0; i < kAtOnce; i++) pthread_join(threads[i], NULL);
  }
  tally("MPI_Send", kThreads, 0);
  finish();
}
