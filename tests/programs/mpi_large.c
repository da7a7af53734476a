// Uses MPI 4's functions with 64-bit counts wherever a weak reference finds them, as mpi4py 4 does.
// Under perfwrap it finds them even when the library has none. Two ranks.
#include "tally.h"

#if MPI_VERSION < 4
int MPI_Bcast_c(void*, MPI_Count, MPI_Datatype, int, MPI_Comm);
int MPI_Gatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                  MPI_Datatype, int, MPI_Comm);
int MPI_Iallgatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*,
                      const MPI_Aint*, MPI_Datatype, MPI_Comm, MPI_Request*);
#pragma weak MPI_Bcast_c
#pragma weak MPI_Gatherv_c
#pragma weak MPI_Iallgatherv_c
#endif

int main(int argc, char** argv) {
  CALL(0, Init, &argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int out[2] = {10 + rank, 20 + rank};
  int in[4] = {0};
  const MPI_Count counts[2] = {1, 2};
  const MPI_Aint places[2] = {3, 0};
  MPI_Request request;

  MPI_Gatherv_c(out, rank + 1, MPI_INT, in, rank == 0 ? counts : NULL, rank == 0 ? places : NULL,
                MPI_INT, 0, MPI_COMM_WORLD);
  tally("MPI_Gatherv", 1, 4L * (rank + 1));
  MPI_Bcast_c(in, 4, MPI_INT, 0, MPI_COMM_WORLD);
  tally("MPI_Bcast", 1, 16);
  check(in[0] == 11 && in[1] == 21 && in[3] == 10, "gather and broadcast");

  memset(in, 0, sizeof(in));
  MPI_Iallgatherv_c(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, MPI_COMM_WORLD, &request);
  tally("MPI_Iallgatherv", 1, 4L * (rank + 1));
  CALL(0, Wait, &request, MPI_STATUS_IGNORE);
  check(in[0] == 11 && in[1] == 21 && in[3] == 10, "gather to all");

#if MPI_VERSION >= 4
  CALL(0, Allreduce_init, out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  CALL(8, Start, &request);
  CALL(0, Wait, &request, MPI_STATUS_IGNORE);
  CALL(0, Request_free, &request);
#endif
  finish();
}
