// After 1,000 barriers rank 0 dies, and the others wait: mpi_dies abort|segfault|kill|_exit
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 1000; i++) MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) pause();
  if (strcmp(argv[1], "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 6);
  if (strcmp(argv[1], "segfault") == 0) raise(SIGSEGV);
  if (strcmp(argv[1], "kill") == 0) raise(SIGKILL);
  _exit(6);
}
