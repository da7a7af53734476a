// Takes turns between an OpenMP loop and OpenBLAS, which has a pool of threads of its own.
//
// Slow: two_pools    Fixed: OPENBLAS_NUM_THREADS=1 two_pools
#include <dlfcn.h>
#include <stdio.h>

enum { kSide = 120, kCells = kSide * kSide, kRounds = 400, kColumnMajor = 102, kAsItIs = 111 };

typedef void Multiply(int order, int turn_a, int turn_b, int m, int n, int k, double alpha,
                      const double* a, int lda, const double* b, int ldb, double beta, double* c,
                      int ldc);

static double field[kCells], product[kCells];

static void relax(void) {
#pragma omp parallel for
  for (int cell = 0; cell < kCells; cell++) {
    for (int step = 0; step < 200; step++) field[cell] = 0.5 * field[cell] + 1;
  }
}

int main(void) {
  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == NULL) return 2;
  Multiply* multiply = (Multiply*)dlsym(library, "cblas_dgemm");
  for (int round = 0; round < kRounds; round++) {
    relax();
    multiply(kColumnMajor, kAsItIs, kAsItIs, kSide, kSide, kSide, 1, field, kSide, field, kSide, 0,
             product, kSide);
  }
  printf("%g\n", product[0]);
  return 0;
}
