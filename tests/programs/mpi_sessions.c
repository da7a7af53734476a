// Starts MPI with a session, and never calls MPI_Init. Rank 1 works five times as long as rank 0.
#include <mpi.h>
#include <time.h>

#if MPI_VERSION >= 4
static void compute(double seconds) {
  const clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
  while (clock() < end) {
  }
}

int main(void) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "steps", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  int rank = 0;
  MPI_Comm_rank(all, &rank);
  for (int step = 0; step < 100; ++step) {
    compute(rank == 1 ? 0.01 : 0.002);
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
  }
  MPI_Comm_free(&all);
  MPI_Group_free(&group);
  return MPI_Session_finalize(&session);
}
#else
int main(void) {
  return 1;
}
#endif
