#include "preload/agent/software.h"

#include "preload/agent/memory_map.h"
#include "preload/agent/pace.h"

namespace perfwrap::agent {

const char* library_kind(std::string_view path) {
  const std::string_view name = base_name(path);
  if (!name.starts_with("lib")) return nullptr;
  for (const std::string_view start : {"libgomp", "libiomp", "libomp.", "libomp-"}) {
    if (name.starts_with(start)) return "OpenMP";
  }
  for (const std::string_view part : {"openblas", "libblas.", "libblis", "libmkl_rt", "libmkl_core",
                                      "libflexiblas.", "libsci_"}) {
    if (contains(name, part)) return "BLAS";
  }
  return nullptr;
}

void Software::consider(int pid, const std::string& executable, int64_t cpu_ns, Mounts& mounts) {
  if (cpu_ns < kBusyCpuNs) return;
  int64_t& due_ns = due_at_cpu_ns_[executable];
  if (cpu_ns < due_ns) return;
  due_ns = std::max(2 * cpu_ns, 10 * kBusyCpuNs);
  const MemoryMap map = read_memory_map(pid);
  if (map.empty()) return;
  for (const Region& region : map) {
    const char* kind = region.executable ? library_kind(region.path) : nullptr;
    if (kind != nullptr && libraries_.insert(region.path).second)
      output_.add(spool::Library{kind, region.path});
  }
  const spool::Mount* mount = mounts.under_working_folder(pid);
  if (mount != nullptr && mount_points_.insert(mount->point).second)
    output_.add(spool::FileSystem{mount->point, mount->type, mount->source});
}

}  // namespace perfwrap::agent
