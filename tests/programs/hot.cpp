// Native code whose time goes to known places.
//
//   hot alone       one thread computes in physics::collide
//   hot producer    it feeds four threads from there, which have little to do
//   hot even        an OpenMP loop of equal iterations
//   hot uneven      the last thread's iterations are the longest
//   hot serial      a long serial part before each such loop
#include <omp.h>

#include <chrono>
#include <semaphore>
#include <string_view>
#include <thread>
#include <vector>

namespace physics {

[[gnu::noinline]] void collide(long rounds) {
  for (volatile long i = 0; i < rounds;) i = i + 1;
}

[[gnu::noinline]] void advance(long rounds) {
  for (volatile long i = rounds; i > 0;) i = i - 1;
}

}  // namespace physics

namespace {

bool keeps_going() {
  static const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  return std::chrono::steady_clock::now() < end;
}

constexpr long kRounds = 2'000'000;

void feed_threads() {
  std::counting_semaphore<> items(0);
  std::vector<std::jthread> threads;
  threads.reserve(5);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (items.acquire(); keeps_going(); items.acquire()) physics::advance(kRounds);
    });
  }
  threads.emplace_back([&] {
    for (; keeps_going(); items.release()) physics::collide(5 * kRounds);
    items.release(4);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view way = argc > 1 ? argv[1] : "";
  if (way == "producer") feed_threads();
  while (keeps_going()) {
    if (way == "alone" || way == "serial") physics::collide(3 * kRounds);
    if (way == "alone") continue;
#pragma omp parallel
    physics::advance(way == "uneven" && omp_get_thread_num() + 1 == omp_get_num_threads()
                         ? 4 * kRounds
                         : kRounds);
  }
}
