// Two threads that each run short OpenMP loops, and then a few of their kind that hardly live.
#include <chrono>
#include <cmath>
#include <thread>
#include <vector>

namespace {

void simulate(std::chrono::milliseconds length) {
  const auto end = std::chrono::steady_clock::now() + length;
  std::vector<double> cells(20'000, 1);
  while (std::chrono::steady_clock::now() < end) {
#pragma omp parallel for if (length.count() > 100)
    for (double& cell : cells) cell = std::sqrt(cell + 1);
  }
}

void run_pool(int threads, std::chrono::milliseconds length) {
  std::vector<std::jthread> pool(threads);
  for (std::jthread& thread : pool) thread = std::jthread(simulate, length);
}

}  // namespace

int main() {
  run_pool(2, std::chrono::milliseconds(1500));
  run_pool(5, std::chrono::milliseconds(10));
}
