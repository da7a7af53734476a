// Ranks in lockstep that share a fixed amount of work: mpi_steps STEPS MILLISECONDS_A_STEP [hang]
// With "hang", rank 0 then waits for a message that never comes, and the others sleep.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Over UCX's TCP, MPICH 4.0 hangs if a rank begins MPI_Finalize while another is still in a call.
static void meet_in_folder(int rank, int size) {
  char name[32];
  snprintf(name, sizeof(name), "arrived.%d", rank);
  close(creat(name, 0600));
  for (int other = 0; other < size; other++) {
    snprintf(name, sizeof(name), "arrived.%d", other);
    while (access(name, F_OK) != 0) usleep(1000);
  }
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  int rank = 0;
  int size = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double value = 0;
  for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
    for (double end_ms = cpu_ms() + strtod(argv[2], NULL) / size; cpu_ms() < end_ms;) {
      for (volatile int i = 0; i < 5000; i++) {
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (argc > 3 && rank == 0)
    MPI_Recv(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (argc > 3) pause();
  if (getenv("MEET_IN_FOLDER") != NULL) meet_in_folder(rank, size);
  MPI_Finalize();
}
