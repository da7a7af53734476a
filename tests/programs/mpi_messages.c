// Each way to pass a message, on three communicators, and with no polling, so that no call folds.
#include <mpi.h>

enum { kLarge = 20000 };
static char out[kLarge], in[2][kLarge];

static void pass_around(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  MPI_Request requests[4];
  MPI_Status statuses[4];

  MPI_Irecv(in[0], kLarge, MPI_CHAR, MPI_ANY_SOURCE, 1, comm, &requests[0]);
  MPI_Irecv(in[1], kLarge, MPI_CHAR, previous, MPI_ANY_TAG, comm, &requests[1]);
  MPI_Isend(out, 8 + rank, MPI_CHAR, next, 1, comm, &requests[2]);
  MPI_Isend(out, kLarge, MPI_CHAR, next, 2, comm, &requests[3]);
  MPI_Waitall(4, requests, statuses);
  MPI_Sendrecv(out, 3, MPI_CHAR, next, 3, in[0], kLarge, MPI_CHAR, previous, 3, comm, statuses);

  MPI_Recv_init(in[0], kLarge, MPI_CHAR, previous, 4, comm, &requests[0]);
  MPI_Send_init(out, kLarge, MPI_CHAR, next, 4, comm, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, statuses);
  for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);

  MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 5, comm);
  if (rank == 0) MPI_Ssend(out, 5, MPI_CHAR, 1, 5, comm);
  if (rank == 1) {
    MPI_Message message;
    MPI_Mprobe(0, 5, comm, &message, statuses);
    MPI_Mrecv(in[0], kLarge, MPI_CHAR, &message, statuses);
  }

  MPI_Bcast(out, 10, MPI_CHAR, 1, comm);
  MPI_Gather(out, 10, MPI_CHAR, in[0], 10, MPI_CHAR, 1, comm);
  MPI_Iallreduce(&rank, &size, 1, MPI_INT, MPI_SUM, comm, requests);
  MPI_Wait(requests, statuses);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Comm copy;
  MPI_Comm reversed_half;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &reversed_half);
  pass_around(MPI_COMM_WORLD);
  pass_around(copy);
  pass_around(reversed_half);
  MPI_Finalize();
}
