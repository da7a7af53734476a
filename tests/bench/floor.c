// The least that timing a call can cost: two reads of the cycle counter and one store. The
// benchmark preloads it under mpi_cost, and under HPCC, whose calls are nearly all polls.
#include <mpi.h>
#include <stdint.h>

#include "ticks.h"

struct event {
  uint64_t start, ticks;
} floor_events[4096];
static unsigned next;

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  uint64_t start = read_ticks();
  int result = PMPI_Send(buffer, count, type, peer, tag, comm);
  floor_events[next++ % 4096] = (struct event){start, read_ticks() - start};
  return result;
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  uint64_t start = read_ticks();
  int result = PMPI_Testany(count, requests, index, flag, status);
  floor_events[next++ % 4096] = (struct event){start, read_ticks() - start};
  return result;
}
