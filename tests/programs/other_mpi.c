// With -DLIBRARY, a one-rank "MPI" of no known ABI, with a profiling interface if -DPROFILING is
// given. Otherwise a program that uses it, and passes handles that no real library would accept.
#include <stdio.h>

int MPI_Init(void* argc, void* argv);
int MPI_Bcast(void* buffer, int count, int type, int root, int comm);

#ifdef LIBRARY
#ifdef PROFILING
int PMPI_Init(void* argc, void* argv) {
  return argc != argv;
}
#endif

int MPI_Init(void* argc, void* argv) {
  return argc != argv;
}

int MPI_Bcast(void* buffer, int count, int type, int root, int comm) {
#ifdef PROFILING
  *(int*)buffer += 50000;  // tells the two libraries apart
#endif
  *(int*)buffer += count + type + root + comm;
  return 0;
}
#else
int main(void) {
  int sum = MPI_Init(NULL, NULL);
  for (int i = 0; i < 3; i++) MPI_Bcast(&sum, 1, 20, 300, 4000);
  printf("%d\n", sum);
  return 0;
}
#endif
