// Preloaded before MPICH, it stands in for a library of that family which cannot be installed here.
// $STAND_IN_MPI is its version. With "MVAPICH2" there, MPI_Init pins every rank to the first CPU,
// as that library does to the ranks of separate jobs, unless MV2_ENABLE_AFFINITY is 0.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* setting(const char* name) {
  const char* value = getenv(name);
  return value != NULL ? value : "";
}

// NOLINTBEGIN(readability-identifier-naming): MPI's names
int PMPI_Get_library_version(char* text, int* length) {
  enum { kRoom = 128 };
  *length = snprintf(text, kRoom, "%s", setting("STAND_IN_MPI"));
  return 0;
}

int MPI_Init(int* count, char*** words) {
  cpu_set_t cpus;
  if (strstr(setting("STAND_IN_MPI"), "MVAPICH2") != NULL &&
      strcmp(setting("MV2_ENABLE_AFFINITY"), "0") != 0 &&
      sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    int first = 0;
    while (!CPU_ISSET(first, &cpus)) ++first;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
  }
  return ((int (*)(int*, char***))dlsym(RTLD_NEXT, "PMPI_Init"))(count, words);
}
// NOLINTEND(readability-identifier-naming)
