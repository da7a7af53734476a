// The test programs' own count of their MPI calls, which perfwrap's must equal.
// Each rank writes "RANK FUNCTION CALLS BYTES" lines to expected.RANK.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
  const char* function;
  long calls, bytes;
} tallies[256];
static int rank, size;

static void tally(const char* function, long calls, long bytes) {
  int i = 0;
  while (tallies[i].function != NULL && strcmp(tallies[i].function, function) != 0) i++;
  tallies[i].function = function;
  tallies[i].calls += calls;
  tallies[i].bytes += bytes;
}

static void check(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

// Calls MPI_<name>, which is to be credited with this many bytes.
#define CALL(bytes, name, ...) \
  (tally("MPI_" #name, 1, bytes), check(MPI_##name(__VA_ARGS__) == MPI_SUCCESS, #name))

static void finish(void) {
  tally("MPI_Finalize", 1, 0);
  MPI_Finalize();
  char name[32];
  snprintf(name, sizeof(name), "expected.%d", rank);
  FILE* file = fopen(name, "w");
  for (int i = 0; tallies[i].function != NULL; i++) {
    fprintf(file, "%d %s %ld %ld\n", rank, tallies[i].function, tallies[i].calls, tallies[i].bytes);
  }
  fclose(file);
}
