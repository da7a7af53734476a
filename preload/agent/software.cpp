#include "preload/agent/software.h"

#include "catalog/libraries.h"
#include "preload/agent/memory_map.h"
#include "preload/agent/pace.h"

namespace perfwrap::agent {

void Software::consider(int pid, const std::string& executable, int64_t cpu_ns, Mounts& mounts) {
  if (cpu_ns < kBusyCpuNs) return;
  int64_t& due_ns = due_at_cpu_ns_[executable];
  if (cpu_ns < due_ns) return;
  due_ns = std::max(2 * cpu_ns, 10 * kBusyCpuNs);
  const MemoryMap map = read_memory_map(pid);
  if (map.empty()) return;
  for (const Region& region : map) {
    const char* kind = region.executable ? catalog::library_kind(region.path) : nullptr;
    if (kind != nullptr && libraries_.insert(region.path).second)
      output_.add(spool::Library{kind, region.path});
  }
  const spool::Mount* mount = mounts.under_working_folder(pid);
  if (mount != nullptr && mount_points_.insert(mount->point).second)
    output_.add(spool::FileSystem{mount->point, mount->type, mount->source});
}

}  // namespace perfwrap::agent
