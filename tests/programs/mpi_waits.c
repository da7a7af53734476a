// Ranks that wait for one another in a known way.
//
//   mpi_waits PATTERN LATE_RANK [STEPS] [MILLISECONDS]
//
// In each step the late rank sleeps, and then all do the pattern. With a late rank of -1 it is
// another in each step. The patterns that start with "hang" never end.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kLarge = 1 << 17, kHuge = 1 << 21 };
static double data[kHuge], result[kHuge];
static int rank, size;
static const char* pattern;

static int is(const char* name) {
  return strcmp(pattern, name) == 0;
}

// From the late rank to the next, or for "send" and "isend" from the next to the late one.
static void message(int late, int step) {
  const int other = (late + 1) % size;
  MPI_Request request;
  MPI_Message probed;
  if (is("send") || is("isend")) {
    if (rank == late)
      MPI_Recv(data, kLarge, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == other && is("send")) MPI_Ssend(data, kLarge, MPI_DOUBLE, late, 0, MPI_COMM_WORLD);
    if (rank == other && is("isend")) {
      MPI_Issend(data, kLarge, MPI_DOUBLE, late, 0, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  } else if (rank == late) {
    for (int i = 0; is("folded") && i < 100000; i++)
      MPI_Send(data, 0, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Send(data, 1, MPI_DOUBLE, other, step, MPI_COMM_WORLD);
  } else if (rank == other && is("mprobe")) {
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &probed, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, 1, MPI_DOUBLE, &probed, MPI_STATUS_IGNORE);
  } else if (rank == other && (is("irecv") || is("poll"))) {
    MPI_Irecv(data, 1, MPI_DOUBLE, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &request);
    for (int done = is("irecv"); !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  } else if (rank == other) {
    MPI_Recv(data, 1, MPI_DOUBLE, late, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void hang(int late, MPI_Comm half) {
  MPI_Request request;
  if (rank == late) pause();
  if (is("hang-half")) MPI_Barrier(half);
  if (is("hang-all")) MPI_Allreduce(data, result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (is("hang-wait")) {
    MPI_Irecv(data, 1, MPI_DOUBLE, late, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  pause();
}

static void step_once(int late, int step, MPI_Comm half, MPI_Comm across) {
  MPI_Request request;
  if (is("allreduce") || is("half") || is("across")) {
    MPI_Allreduce(data, result, 1, MPI_DOUBLE, MPI_SUM,
                  is("half")     ? half
                  : is("across") ? across
                                 : MPI_COMM_WORLD);
  } else if (is("huge")) {
    MPI_Allreduce(data, result, kHuge, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } else if (is("iallreduce")) {
    MPI_Iallreduce(data, result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (is("bcast")) {
    MPI_Bcast(data, 1, MPI_DOUBLE, late, MPI_COMM_WORLD);
  } else if (is("ring")) {
    MPI_Sendrecv(data, 1, MPI_DOUBLE, (rank + 1) % size, 0, result, 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (!is("apart")) {
    message(late, step);
  }
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  pattern = argv[1];
  const int late = (int)strtol(argv[2], NULL, 10);
  const long steps = argc > 3 ? strtol(argv[3], NULL, 10) : 20;
  const struct timespec delay = {0, (argc > 4 ? strtol(argv[4], NULL, 10) : 30) * 1000000};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  // Odd and even ranks, each in falling order, so that no rank keeps its number.
  MPI_Comm half;
  MPI_Comm across;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, size - 1 - (size - 1 + rank + 1) % 2, 7, &across);
  if (strncmp(pattern, "hang", 4) == 0) hang(late, half);
  for (int step = 0; step < steps; step++) {
    const int now_late = late >= 0 ? late : step % size;
    if (rank == now_late && delay.tv_nsec > 0) nanosleep(&delay, NULL);
    step_once(now_late, step, half, across);
  }
  MPI_Finalize();
}
