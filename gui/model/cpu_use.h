// Who ran on each CPU. A thread's time from one sample to the next goes to the CPU on which the
// second found it, so this is exact for pinned threads and an estimate for others.
#pragma once

#include "gui/model/source.h"

namespace perfwrap::gui {

// A CPU's channels: a colour for every twelfth worker, and then these.
inline constexpr size_t kWorkerColours = 12;
enum : uint8_t { kHelpers = kWorkerColours, kOutsiders, kQueued, kWatched, kCpuChannels };
constexpr size_t channel_of(int worker) {
  return worker != kNone ? worker % kWorkerColours : size_t{kHelpers};
}
using CpuTile = TileOf<kCpuChannels>;
using CpuGroup = std::span<const Run::Cpu>;

CpuTile cpu_tile(Source& source, int node, int cpu, TileId id, const Stop& stop);

// As shares of the range.
struct CpuLoad {
  struct ThreadLoad {
    int thread = kNone;  // one of a worker's, or of another process's
    double on_cpu = 0;
  };

  std::vector<ThreadLoad> threads;  // the busiest first
  std::vector<int> workers;         // the busiest, as many as wanted this CPU for a fair time
  double job = 0, queued = 0;       // the second counts threads, so it can pass 1
  double outsiders = 0;             // other processes, interrupts and the hypervisor
  double watched = 0;
};

struct NodeLoad {
  std::map<int, CpuLoad> cpus;  // by the kernel's number; all that the node has

  [[nodiscard]] size_t bytes() const { return cpus.size() * 512; }
};

NodeLoad node_load(Source& source, int node, Range range, const Stop& stop);

struct CoreUse {
  // "rank 3", "12 workers, 11 queued", "other programs" or "idle"; then shorter forms of it.
  Strings texts;
  bool is_used = false, is_crowded = false;  // by the job
};
CoreUse use_of(const Run& run, const NodeLoad& load, CpuGroup cpus);

// Those of the workers that wanted the CPU or, without any, of whoever used it most.
std::vector<int> threads_on(const Run& run, const CpuLoad& load);

// The CPUs that any of these threads of the node could run on within the range.
CpuSet masks_in(const Run& run, int node, std::span<const int> threads, Range range);

}  // namespace perfwrap::gui
