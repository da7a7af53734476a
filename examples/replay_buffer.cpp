// Fills a replay buffer, and draws from it at random on the last CPU.
//
//   replay_buffer MEGABYTES MILLIONS_OF_DRAWS [early]     early: fill it on the first CPU
//
// Slow:  replay_buffer 200 100 early    with two sockets, the pages stay on the first
// Fixed: replay_buffer 200 100
//
// Killed: replay_buffer 200 1           under a memory limit of 100 MB
// Fixed:  replay_buffer 50 1
#include <sched.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace {

void move_to(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  sched_setaffinity(0, sizeof(only), &only);
}

}  // namespace

int main(int argc, char** argv) {
  const long megabytes = argc > 2 ? strtol(argv[1], nullptr, 10) : 0;
  cpu_set_t allowed;
  if (megabytes <= 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    fputs("usage: replay_buffer MEGABYTES MILLIONS_OF_DRAWS [early]\n", stderr);
    return 2;
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  move_to(argc > 3 ? cpus.front() : cpus.back());
  std::vector<uint64_t> buffer((megabytes << 20) / sizeof(uint64_t));
  std::iota(buffer.begin(), buffer.end(), 0);
  move_to(cpus.back());
  uint64_t drawn = 1;
  for (long draws = strtol(argv[2], nullptr, 10) * 1'000'000; draws > 0; --draws) {
    drawn = drawn * 6364136223846793005 + buffer[(drawn >> 24) % buffer.size()] + 1;
  }
  printf("checksum %d\n", static_cast<int>(drawn % 1000));
}
