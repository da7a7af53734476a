// Locks and unlocks a mutex that nobody else wants, and prints the time of one such pair.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

int main() {
  constexpr int kBatches = 101, kPairs = 100'000;
  // glibc skips its atomic instructions until a process has had a second thread.
  std::thread([] {}).join();
  std::mutex mutex;
  std::vector<double> pair_ns;
  for (int batch = 0; batch < kBatches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int pair = 0; pair < kPairs; ++pair) {
      const std::lock_guard lock(mutex);
    }
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    pair_ns.push_back(took.count() / kPairs);
  }
  std::ranges::sort(pair_ns);
  std::printf("ns_per_call %.3f\n", pair_ns[kBatches / 2]);
}
