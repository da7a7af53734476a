// Ranks in a ring that swap a message after each bit of work: mpi_halo STEPS BYTES LOOPS_A_STEP
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  int rank = 0;
  int size = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int bytes = (int)strtol(argv[2], NULL, 10);
  const long loops = strtol(argv[3], NULL, 10);
  char* halo = calloc(2, bytes);
  for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
    for (volatile long i = 0; i < loops; i++) {
    }
    MPI_Sendrecv(halo, bytes, MPI_BYTE, (rank + 1) % size, 0, halo + bytes, bytes, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  free(halo);
  MPI_Finalize();
}
