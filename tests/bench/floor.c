// The least that timing a call can cost: two reads of the cycle counter and one store. The
// benchmark preloads it under mpi_cost.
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
