// Threads that look busy. Each way has one kind of waste, or only looks as if it had.
//
//   threads WAY
#include <semaphore.h>

#include <atomic>
#include <barrier>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#define APART [[gnu::noinline]]

namespace {

thread_local volatile double sink;

[[gnu::always_inline]] inline void compute(long steps) {
  double x = 1;
  for (long i = 0; i < steps; ++i) x = std::sqrt(x + static_cast<double>(i));
  sink = x;
}

void in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(body, number);
  for (std::thread& each : threads) each.join();
}

APART void count_hits(volatile long* hits, long times) {
  for (long i = 0; i < times; ++i) *hits = *hits + (i & 1);
}

APART void add_atomically(std::atomic<long>& sum, long times) {
  for (long i = 0; i < times; ++i) sum += i;
}

std::atomic<bool> is_taken;
APART void update_table() {
  while (is_taken.exchange(true)) {
    while (is_taken.load()) {
    }
  }
  compute(3000);
  is_taken = false;
}

std::mutex mutex;
long total;
APART void add_under_lock(std::mutex& lock, long& sum, long times) {
  for (long i = 0; i < times; ++i) {
    const std::lock_guard guard(lock);
    sum += i;
  }
}

std::atomic<int> planned, done;
APART void await(const std::atomic<int>& count, int wanted) {
  while (count.load() < wanted) {
  }
}
APART void plan_round() {
  compute(1'200'000);
}
APART void run_round() {
  compute(200'000);
}
APART void planner(int runners, int rounds) {
  for (int round = 1; round <= rounds; ++round) {
    plan_round();
    ++planned;
    await(done, round * runners);
  }
}
APART void runner(int rounds) {
  for (int round = 1; round <= rounds; ++round) {
    await(planned, round);
    run_round();
    ++done;
  }
}

APART void plan_for_pool(int rounds) {
  std::barrier meeting(3);
  const auto run_rounds = [&] {
    for (int round = 0; round < rounds; ++round) {
      meeting.arrive_and_wait();
      run_round();
      run_round();
      meeting.arrive_and_wait();
    }
  };
  const std::jthread first(run_rounds);
  const std::jthread second(run_rounds);
  for (int round = 0; round < rounds; ++round) {
    plan_round();
    meeting.arrive_and_wait();
    meeting.arrive_and_wait();
  }
}

APART void fetch(sem_t* reply) {
  while (sem_trywait(reply) != 0) {
  }
}
APART void serve(sem_t* request, sem_t* reply, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    sem_wait(request);
    plan_round();
    sem_post(reply);
  }
}
APART void ask_two(int rounds) {
  sem_t requests[2];
  sem_t replies[2];
  std::jthread servers[2];
  for (const int own : {0, 1}) {
    sem_init(&requests[own], 0, 0);
    sem_init(&replies[own], 0, 0);
    servers[own] = std::jthread(serve, &requests[own], &replies[own], rounds);
  }
  for (int round = 0; round < rounds; ++round) {
    for (sem_t& request : requests) sem_post(&request);
    for (sem_t& reply : replies) fetch(&reply);
  }
}

APART void compute_leaf() {
  compute(8'000'000);
}
APART void fetch(const std::future<void>& result) {
  while (result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
  }
}
APART void search(int /*own*/) {
  for (int round = 0; round < 20; ++round) fetch(std::async(std::launch::async, compute_leaf));
}

APART void take_table() {
  while (!mutex.try_lock()) {
  }
}
APART void update_table_slowly(int /*own*/) {
  for (int round = 0; round < 500; ++round) {
    take_table();
    run_round();
    mutex.unlock();
  }
}

APART void add_if_free(int /*own*/) {
  std::mutex own;
  for (int i = 0; i < 100'000'000; ++i) {
    if (own.try_lock()) own.unlock();
  }
}

APART void advance_unevenly(int own) {
  for (int round = 1; round <= 150; ++round) {
    own == 0 ? plan_round() : compute(20'000);
    for (++done; done < 2 * round;) std::this_thread::yield();
  }
}

std::barrier sweep_ends(2);
APART void relax_rows(int rows) {
  for (int row = 0; row < rows; ++row) compute(20'000);
}
APART void sweep(int rows) {
  for (int round = 0; round < 150; ++round) {
    relax_rows(rows);
    sweep_ends.arrive_and_wait();
  }
}

APART void find_neighbours(int /*own*/) {
  for (int bird = 0; bird < 6'000'000; ++bird) {
    std::vector<double> near;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): the fault
    for (int other = 0; other < 20; ++other) near.push_back(other);
    if (near.back() < 0) sink = near[0];
  }
}

inline uint64_t draw(uint64_t& state) {
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}
APART void trace_packets(std::atomic<long>& scatters) {
  for (uint64_t state = 1, left = 40'000'000; left > 0 && draw(state) != 0; --left) ++scatters;
}

APART void build_index() {
  std::map<int, std::unique_ptr<std::string>> index;
  for (int key = 0; key < 8; ++key)
    index[key] = std::make_unique<std::string>(600 * (key + 1), 'x');
  sink = static_cast<double>(index.size());
}

APART void log_state(FILE* log, int step) {
  std::ostringstream line;
  for (int i = 0; i < 20; ++i) line << std::sqrt(step + i) << ' ';
  fputs(line.str().c_str(), log);
}
APART void advance() {
  compute(500);
}

APART void fill_once(size_t bytes) {
  std::vector<char> data(bytes, 1);
  sink = data[bytes / 2];
}

}  // namespace

int main(int argc, char** argv) {
  const std::string way = argc > 1 ? argv[1] : "";
  alignas(64) static long hits[16];
  alignas(64) static std::atomic<long> sums[16];
  if (way == "false-sharing" || way == "padded") {
    in_threads(2,
               [&](int own) { count_hits(&hits[way == "padded" ? 8 * own : own], 900'000'000); });
  } else if (way == "own-atomics") {
    in_threads(2, [&](int own) { add_atomically(sums[8 * own], 300'000'000); });
  } else if (way == "spin-lock") {
    in_threads(2, [](int) {
      for (int i = 0; i < 30'000; ++i) update_table();
    });
  } else if (way == "short-mutex") {
    in_threads(2, [](int) { add_under_lock(mutex, total, 12'000'000); });
  } else if (way == "own-mutexes") {
    in_threads(2, [](int) {
      std::mutex own;
      long sum = 0;
      add_under_lock(own, sum, 100'000'000);
    });
  } else if (way == "spins-for-planner" || way == "crowded-spinners") {
    const int runners = way == "crowded-spinners" ? 3 : 1;
    const int rounds = way == "crowded-spinners" ? 60 : 120;
    in_threads(runners + 1, [&](int own) { own == 0 ? planner(runners, rounds) : runner(rounds); });
  } else if (way == "plans-for-pool") {
    plan_for_pool(150);
  } else if (way == "tries-semaphore") {
    ask_two(150);
  } else if (way == "tries-future") {
    in_threads(2, search);
  } else if (way == "tries-lock") {
    in_threads(2, update_table_slowly);
  } else if (way == "tries-own-locks") {
    in_threads(2, add_if_free);
  } else if (way == "yields-for-peer") {
    const std::jthread peer(advance_unevenly, 1);
    advance_unevenly(0);
  } else if (way == "main-takes-share") {
    const std::jthread peer(sweep, 8);
    sweep(40);
  } else if (way == "main-feeds-lambda") {
    std::counting_semaphore<> rows(0);
    const std::jthread peer([&] {
      for (int round = 0; round < 150; ++round) {
        rows.acquire();
        relax_rows(8);
      }
    });
    for (int round = 0; round < 150; ++round) {
      relax_rows(40);
      rows.release();
    }
  } else if (way == "one-permit") {
    std::counting_semaphore<> seats(1);
    for (int generation = 0; generation < 12; ++generation) {
      in_threads(4, [&](int) {
        seats.acquire();
        relax_rows(200);
        seats.release();
      });
    }
  } else if (way == "grows-vectors") {
    in_threads(2, find_neighbours);
  } else if (way == "shares-before-inlined") {
    in_threads(2, [&](int own) { trace_packets(sums[own]); });
  } else if (way == "small-objects") {
    in_threads(2, [](int) {
      for (int i = 0; i < 1'500'000; ++i) build_index();
    });
  } else if (way == "logs") {
    FILE* log = fopen("/dev/null", "w");
    for (int step = 0; step < 100'000; ++step) {
      advance();
      log_state(log, step);
    }
  } else if (way == "thread-for-each-step") {
    for (int step = 0; step < 12'000; ++step) in_threads(2, [](int) { compute(1500); });
  } else if (way == "first-touch") {
    in_threads(2, [](int) { fill_once(size_t{1} << 30); });
  } else {
    return 2;
  }
}
