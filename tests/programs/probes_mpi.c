// A serial program that would use MPI if it were there.
//
//   probes_mpi weak|dlsym
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern int MPI_Init(int*, char***) __attribute__((weak));

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "weak") == 0) return puts(MPI_Init != NULL ? "parallel" : "serial") < 0;
  const char* const names[] = {"MPI_Init", "PMPI_Init", "MPI_Send_c", "mpi_barrier_", "puts"};
  void* const handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY)};
  for (size_t name = 0; name < sizeof(names) / sizeof(names[0]); name++) {
    for (size_t handle = 0; handle < sizeof(handles) / sizeof(handles[0]); handle++) {
      const int is_found = dlsym(handles[handle], names[name]) != NULL;
      printf("%s: %d %d\n", names[name], is_found, dlerror() != NULL);
    }
  }
}
