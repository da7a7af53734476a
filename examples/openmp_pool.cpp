// A pool of forked processes, each of which smooths a grid of its own with OpenMP.
//
//   openmp_pool WORKERS [SWEEPS]
//
// The workers inherit the parent's one CPU:
// Slow:  OMP_NUM_THREADS=1 OMP_PROC_BIND=true openmp_pool 2
// Fixed: OMP_NUM_THREADS=1 OMP_PROC_BIND=false openmp_pool 2
//
// Every worker starts a thread for each CPU:
// Slow:  openmp_pool $(nproc)
// Fixed: OMP_NUM_THREADS=1 openmp_pool $(nproc)
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

double smooth(long sweeps) {
  constexpr int kCells = 1 << 20;
  std::vector<double> now(kCells, 1.0);
  std::vector<double> next(kCells, 1.0);
  now[0] = next[0] = 1000;
  for (long sweep = 0; sweep < sweeps; ++sweep) {
#pragma omp parallel for
    for (int i = 1; i < kCells - 1; ++i) next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3;
    now.swap(next);
  }
  return now[10];
}

}  // namespace

int main(int argc, char** argv) {
  const long workers = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  const long sweeps = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 1000;
  if (workers < 1) {
    std::fputs("usage: openmp_pool WORKERS [SWEEPS]\n", stderr);
    return 2;
  }
  for (long worker = 0; worker < workers; ++worker) {
    if (fork() != 0) continue;
    std::printf("worker %ld: %.3f\n", worker, smooth(sweeps));
    return 0;
  }
  while (wait(nullptr) > 0) {
  }
}
