#include "preload/agent/node.h"

#include <hwloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/clock.h"
#include "base/cpu_set.h"
#include "preload/agent/proc.h"
#include "preload/agent/stacks/registers.h"
#include "preload/rendezvous.h"

namespace perfwrap::agent {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Topology load_topology() {
  // The x86 back end rebinds its caller, the plug-ins load GPU libraries that can hang, and the
  // job's own settings could describe another machine.
  for (const char* name :
       {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_FSROOT", "HWLOC_CPUID_PATH"}) {
    unsetenv(name);
  }
  setenv("HWLOC_COMPONENTS", "-x86,-gl", 1);
  setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 1);
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return {nullptr, hwloc_topology_destroy};
  Topology topology(raw, hwloc_topology_destroy);
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

void add_topology(spool::Node& node) {
  const Topology topology = load_topology();
  if (!topology) return;
  hwloc_obj_t cpu = nullptr;
  while ((cpu = hwloc_get_next_obj_by_type(topology.get(), HWLOC_OBJ_PU, cpu)) != nullptr) {
    const auto index_of = [&](hwloc_obj_type_t type) {
      const hwloc_obj* above = hwloc_get_ancestor_obj_by_type(topology.get(), type, cpu);
      return above != nullptr ? int64_t{above->logical_index} : -1;
    };
    node.cpus.push_back(cpu->os_index);
    node.cores.push_back(index_of(HWLOC_OBJ_CORE));
    node.packages.push_back(index_of(HWLOC_OBJ_PACKAGE));
    node.numa_nodes.push_back(cpu->nodeset != nullptr ? hwloc_bitmap_first(cpu->nodeset) : -1);
  }
  if (hwloc_obj_t package = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PACKAGE, 0)) {
    const char* model = hwloc_obj_get_info_by_name(package, "CPUModel");
    if (model != nullptr) node.cpu_model = trim(model);
  }
  char* xml = nullptr;
  int size = 0;
  if (hwloc_topology_export_xmlbuffer(topology.get(), &xml, &size, 0) == 0) {
    node.topology_xml = xml;
    hwloc_free_xmlbuffer(topology.get(), xml);
  }
}

// Integer, floating-point and load work that stays in the first cache, as a simulator's inner loop
// does. Changing it changes kProbeVersion, since only equal kernels can be compared.
constexpr int64_t kProbeVersion = 1;
[[gnu::noinline]] double probe_kernel() {
  std::array<double, 512> table{};
  uint64_t random = 88172645463325252ULL;
  double sum = 0;
  for (int i = 0; i < 60'000; ++i) {
    random ^= random << 13;
    random ^= random >> 7;
    random ^= random << 17;
    double& cell = table[random % table.size()];
    cell = cell * 0.5 + static_cast<double>(static_cast<int>(random >> 40));
    sum += cell;
    asm volatile("" : "+r"(random));  // keeps any compiler from vectorising or removing the loop
  }
  return sum;
}

}  // namespace

spool::Node describe_node() {
  spool::Node node;
  node.host = host_name();
  node.boot_id = trim(read_file("/proc/sys/kernel/random/boot_id").value_or(""));
  utsname system{};
  if (uname(&system) == 0) node.kernel = system.release;
  node.allowed_cpus = CpuSet::of_thread(0).text();
  node.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto own = parse_schedstat(read_file("/proc/self/schedstat").value_or(""));
  node.has_queue_times = own && own->slices > 0 ? 1 : 0;
  node.reads_code = kCanUnwind ? 1 : 0;
  node.page_bytes = sysconf(_SC_PAGESIZE);
  node.pid_namespace = static_cast<int64_t>(journal::own_pid_namespace());
  node.time_ns = now_ns();
  node.epoch_ns = now_ns(CLOCK_REALTIME);
  add_topology(node);
  return node;
}

// The best of several, which leaves out interrupts and a core that is still speeding up.
spool::Probe probe_core_speed(int attempts) {
  int64_t best_ns = INT64_MAX;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    [[maybe_unused]] const volatile double result = probe_kernel();
    best_ns = std::min(best_ns, now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
  }
  return {kProbeVersion, best_ns};
}

}  // namespace perfwrap::agent
