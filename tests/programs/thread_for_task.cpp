// Starts two threads at a time, each for 15 ms of CPU time.
#include <ctime>
#include <thread>

[[gnu::noinline]] void play_out() {
  timespec used{};
  while (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0 && used.tv_nsec < 15'000'000) {
    for (volatile int step = 0; step < 100'000;) step = step + 1;
  }
}

int main() {
  for (int move = 0; move < 120; ++move) {
    const std::jthread first(play_out);
    const std::jthread second(play_out);
  }
}
