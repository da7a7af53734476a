#include "preload/agent/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/cpu_set.h"
#include "preload/agent/memory_map.h"

namespace perfwrap::agent {

Memory::Memory(Output& output)
    : output_(output),
      has_numa_(CpuSet::parse(trim(read_file("/sys/devices/system/node/has_memory").value_or("")))
                    .size() > 1) {}

void Memory::sample_node() {
  spool::MemorySample sample{.stall_ns = parse_stall_ns(pressure_.read())};
  for (const std::string_view line : split(vmstat_.read(), '\n')) {
    const auto value = [&] { return parse_integer(line.substr(line.find(' ') + 1)).value_or(0); };
    if (line.starts_with("oom_kill ")) sample.oom_kills = value();
    if (line.starts_with("pswpin ")) sample.swap_ins = value();
    if (line.starts_with("allocstall"))
      sample.reclaims = std::max<int64_t>(sample.reclaims, 0) + value();
  }
  sample.time_ns = now_ns();
  output_.add(sample);
}

bool Memory::can_be_remote(int64_t resident_bytes) const {
  // Less than this may well sit in the caches.
  constexpr int64_t kLeastBytes = 64 << 20;
  return has_numa_ && resident_bytes >= kLeastBytes;
}

void Memory::sample_pages(int pid, int64_t process) {
  constexpr size_t kProbes = 512;
  constexpr int kMostNodes = 1024;
  MemoryMap map = read_memory_map(pid);
  std::erase_if(map, [](const Region& region) { return !region.own_data; });
  uint64_t total = 0;
  for (const Region& region : map) total += region.end - region.start;
  const uint64_t stride = total / kProbes;
  if (stride == 0) return;
  std::vector<uint64_t> addresses;
  uint64_t before = 0;
  auto region = map.begin();
  for (size_t i = 0; i < kProbes; ++i) {
    const uint64_t at = i * stride + random_() % stride;
    for (; at >= before + (region->end - region->start); ++region)
      before += region->end - region->start;
    addresses.push_back(region->start + (at - before));
  }
  // Without target nodes, move_pages moves nothing and only tells where each page is.
  std::vector<int> nodes(kProbes, -1);
  if (syscall(SYS_move_pages, pid, kProbes, addresses.data(), nullptr, nodes.data(), 0) != 0)
    return;
  spool::PageSample sample{process, now_ns()};
  for (const int node : nodes) {
    if (node < 0 || node >= kMostNodes) continue;  // never touched, or swapped out
    sample.pages.resize(std::max<size_t>(sample.pages.size(), node + 1));
    ++sample.pages[node];
  }
  output_.add(sample);
}

}  // namespace perfwrap::agent
