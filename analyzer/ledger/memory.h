// Where and when memory was short, and how often threads missed the cache.
#pragma once

#include "analyzer/ingest/recording.h"
#include "base/windows.h"

namespace perfwrap::model {

// What one limit's counters gained, in a window or in the whole run.
struct Shortage {
  NodeId node;
  CgroupId cgroup;  // no cgroup: the node's own memory
  double reclaims = 0, swap_ins = 0, oom_kills = 0;
  std::optional<double> stall_s;
  int64_t kill_from_ns = 0, kill_until_ns = 0;  // between which the first kill fell
};

// Of each node and each cgroup with a limit, between two times.
std::vector<Shortage> find_shortages(const Recording& recording, int64_t from_ns, int64_t until_ns);

struct MemoryStall {
  double stall_s = 0;
  bool is_paging = false;  // the job read back pages that the kernel had freed
};
// By window.
std::vector<MemoryStall> measure_memory_stalls(const Recording& recording, const Windows& windows);

// The process of the job that the first kill most likely hit, or kNone.
int find_oom_victim(const Recording& recording, const Shortage& shortage);

// In 1,000 instructions. A thread that misses the cache less often hardly waits for memory.
inline constexpr double kLeastMisses = 1;

// Where a thread's counter samples have these. Nothing unless they have all three.
struct CounterColumns {
  ptrdiff_t cycles = 0, instructions = 0, misses = 0;
};
std::optional<CounterColumns> find_counter_columns(const Thread& thread);

}  // namespace perfwrap::model
