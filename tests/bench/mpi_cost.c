// Prints the mean time of one MPI call, in ns, for one pattern. Run it on two ranks, bare and under
// a tool: the difference is what the tool adds, its flushes and helper processes included.
//
//   mpi_cost null_send|allreduce|exchange|paced|test|testany|testall|testsome|iprobe|waitany CALLS
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ticks.h"

static int rank;
static double out = 1, in;

static void null_send(void) {
  MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void allreduce(void) {
  MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void exchange(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&out, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
}

static double back_to_back_ns(void (*pattern)(void), int calls_each, long calls) {
  long repeats = calls / calls_each;
  double start = MPI_Wtime();
  for (long i = 0; i < repeats; i++) pattern();
  return (MPI_Wtime() - start) * 1e9 / (double)(repeats * calls_each);
}

// A null send every 10 µs, timed alone. A call during which the rank lost its CPU would outweigh
// thousands of others, so each counts for one period at the most.
static double paced_ns(long calls) {
  double start = MPI_Wtime();
  uint64_t first = read_ticks();
  while (MPI_Wtime() - start < 0.02) {
  }
  double ns_per_tick = (MPI_Wtime() - start) * 1e9 / (double)(read_ticks() - first);
  uint64_t period = (uint64_t)(10000 / ns_per_tick);
  uint64_t total = 0;
  for (long i = 0; i < calls; i++) {
    uint64_t before = read_ticks();
    null_send();
    uint64_t ticks = read_ticks() - before;
    total += ticks < period ? ticks : period;
    while (read_ticks() - before < period) {
    }
  }
  return (double)total * ns_per_tick / (double)calls;
}

// Receives from oneself, which stay pending until the end.
enum { kPending = 256 };
static MPI_Request pending[kPending];
static int inbox[kPending], indices[kPending];

static void post(int tag) {
  MPI_Irecv(&inbox[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &pending[tag]);
}

// The loops call MPI directly, since a call through a pointer would hide a part of what is added.
#define TIME_LOOP(name, ...)                          \
  if (strcmp(pattern, name) == 0) {                   \
    double start = MPI_Wtime();                       \
    for (long i = 0; i < calls; i++) __VA_ARGS__;     \
    ns = (MPI_Wtime() - start) * 1e9 / (double)calls; \
  }

// A server's round: it takes whichever request is complete, and posts it again.
static void serve(int tag) {
  int index = 0;
  MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
  MPI_Waitany(kPending, pending, &index, MPI_STATUS_IGNORE);
  post(index);
}

static double polling_ns(const char* pattern, long calls) {
  double ns = 0;
  int flag = 0;
  for (int tag = 0; tag < kPending; tag++) post(tag);
  TIME_LOOP("test", MPI_Test(pending, &flag, MPI_STATUS_IGNORE))
  TIME_LOOP("testany", MPI_Testany(kPending, pending, indices, &flag, MPI_STATUS_IGNORE))
  TIME_LOOP("testall", MPI_Testall(kPending, pending, &flag, MPI_STATUSES_IGNORE))
  TIME_LOOP("testsome", MPI_Testsome(kPending, pending, &flag, indices, MPI_STATUSES_IGNORE))
  TIME_LOOP("iprobe", MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE))
  TIME_LOOP("waitany", serve((int)(i % kPending)))
  for (int tag = 0; tag < kPending; tag++) MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
  MPI_Waitall(kPending, pending, MPI_STATUSES_IGNORE);
  return ns;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  long calls = strtol(argv[2], NULL, 10);
  MPI_Barrier(MPI_COMM_WORLD);
  double ns = strcmp(argv[1], "paced") == 0       ? paced_ns(calls)
              : strcmp(argv[1], "allreduce") == 0 ? back_to_back_ns(allreduce, 1, calls)
              : strcmp(argv[1], "exchange") == 0  ? back_to_back_ns(exchange, 3, calls)
              : strcmp(argv[1], "null_send") == 0 ? back_to_back_ns(null_send, 1, calls)
                                                  : polling_ns(argv[1], calls);
  if (rank == 0) printf("ns_per_call %.2f\n", ns);
  MPI_Finalize();
}
