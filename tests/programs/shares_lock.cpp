// Two threads read under a std::shared_mutex, side by side, and one writes under it now and then.
// Sleeps stand for their work.
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace {

using std::chrono_literals::operator""ms;
using std::this_thread::sleep_for;

constexpr int kRounds = 16;
std::shared_mutex buffer;

[[gnu::noinline]] void read_buffer() {
  const std::shared_lock lock(buffer);
  sleep_for(30ms);
}

[[gnu::noinline]] void fill_buffer() {
  const std::unique_lock lock(buffer);
  sleep_for(40ms);
}

void learn() {
  for (int round = 0; round < kRounds; ++round) {
    read_buffer();
    sleep_for(20ms);
  }
}

}  // namespace

int main() {
  const std::jthread first(learn);
  const std::jthread second(learn);
  for (int round = 0; round < kRounds; ++round) {
    fill_buffer();
    sleep_for(10ms);
  }
}
