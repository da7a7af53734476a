// A server waits for a batch that is larger than the number of its clients, until a time-out.
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kClients = 3, kBatch = 4, kRequests = 300;

thread_local volatile int sink;
std::mutex mutex;
std::condition_variable has_more;
std::vector<std::promise<void>> pending;

[[gnu::noinline]] std::vector<std::promise<void>> next_batch() {
  std::unique_lock lock(mutex);
  has_more.wait(lock, [] { return !pending.empty(); });
  has_more.wait_for(lock, std::chrono::milliseconds(3), [] { return pending.size() >= kBatch; });
  return std::exchange(pending, {});
}

[[gnu::noinline]] void serve() {
  for (int left = kClients * kRequests; left > 0;) {
    for (std::promise<void>& request : next_batch()) {
      request.set_value();
      --left;
    }
  }
}

[[gnu::noinline]] void act() {
  for (int step = 0; step < kRequests; ++step) {
    std::unique_lock lock(mutex);
    const std::future<void> reply = pending.emplace_back().get_future();
    lock.unlock();
    has_more.notify_one();
    reply.wait();
    for (int i = 0; i < 50'000; ++i) sink = i;
  }
}

}  // namespace

int main() {
  const std::jthread server(serve);
  std::jthread clients[kClients];
  for (std::jthread& client : clients) client = std::jthread(act);
}
