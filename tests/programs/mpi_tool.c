// A site's own PMPI tool: it counts reductions, and prints the count at the end.
#include <mpi.h>
#include <stdio.h>

static long reductions;

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  ++reductions;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void) {
  printf("the other tool saw %ld reductions\n", reductions);
  return PMPI_Finalize();
}
