#include "check/node.h"

#include <fmt/core.h>

#include "analyzer/site/ascend.h"
#include "analyzer/site/debug.h"
#include "analyzer/site/fabric.h"
#include "analyzer/site/shm.h"
#include "base/error.h"
#include "base/figures.h"
#include "catalog/system.h"

namespace perfwrap::check {
namespace {

std::string cores_text(const Node& node, const CpuSet& cpus) {
  const int cores = node.cores_in(cpus);
  return count_text(cores, "core") +
         (cpus.size() > cores
              ? fmt::format(", which Linux and Python count as {} CPUs (hyperthreads)", cpus.size())
              : "");
}

std::string size_text(int64_t bytes) {
  return bytes < 0            ? "unknown"
         : bytes == INT64_MAX ? "unlimited"
                              : bytes_text(static_cast<double>(bytes));
}

std::string or_none(const Strings& items) {
  return items.empty() ? "none" : join(items, "; ");
}

void add_machine(Nodes& nodes, const Recording& recording, const site::Site& site) {
  const Node& node = site.node;
  CpuSet all;
  for (const Cpu& cpu : node.cpus) all.add(cpu.id);
  const CpuSet own = CpuSet::parse(recording.launch.cpus);
  double quota = 0;
  int64_t memory_bytes = 0;
  for (const Cgroup& cgroup : recording.cgroups) {
    const int64_t bytes = cgroup.limits.memory_limit_bytes;
    if (cgroup.quota() > 0 && (quota == 0 || cgroup.quota() < quota)) quota = cgroup.quota();
    if (bytes > 0 && (memory_bytes == 0 || bytes < memory_bytes)) memory_bytes = bytes;
  }
  nodes.facts = {
      {"CPU", node.description.cpu_model.empty() ? "unknown" : node.description.cpu_model},
      {"Cores", cores_text(node, all)},
      {"Yours", own == all ? "all of them" : cores_text(node, own)},
      {"CPU quota", quota > 0 ? fmt::format("{:g} CPUs", quota) : "none"},
      {"Memory", size_text(node.description.memory_bytes)},
      {"Memory limit", memory_bytes > 0 ? size_text(memory_bytes) : "none"},
      {"Shared memory", size_text(site.around.seen.shm_bytes)},
      {"Locked memory", site.has_ipc_lock() ? "unlimited, by IPC_LOCK"
                                            : size_text(site.process.program().lockable_bytes)},
      {"Container", site.is_in_container() ? site.platform_name() : "none"}};
}

void add_devices(Nodes& nodes, const Recording& recording, const site::Site& site) {
  Strings ports;
  for (const auto& [key, port] : site.node.ports)
    ports.push_back(fmt::format("{} port {} is {}", site::port_text(port.description), key.second,
                                port.description.state));
  Strings interfaces;
  for (const auto& [name, each] : site.node.interfaces) {
    if (each.kind == "loopback" || (each.kind != "infiniband" && each.addresses.empty())) continue;
    interfaces.push_back(
        name + (each.is_up == 0 ? " (down)"
                : each.megabits_per_s > 0
                    ? fmt::format(" ({:g} Gb/s)", static_cast<double>(each.megabits_per_s) / 1000)
                    : ""));
  }
  std::map<std::string, int> kinds;
  for (const auto& [index, gpu] : site.node.gpus)
    ++kinds[fmt::format("{} ({})", gpu.description.name, size_text(gpu.description.memory_bytes))];
  if (kinds.empty()) kinds["NVIDIA GPU"] = site.count_devices(catalog::kNvidiaDevice);
  kinds["Ascend NPU"] = site.count_devices(catalog::kAscendDevice);
  Strings devices;
  for (const auto& [name, count] : kinds) {
    if (count > 0) devices.push_back(fmt::format("{} x {}", count, name));
  }
  if (devices.empty() && recording.lacks(spool::kGpuGap)) devices.emplace_back("unknown");
  nodes.facts.insert(nodes.facts.end(), {{"Network", or_none(interfaces)},
                                         {"RDMA", or_none(ports)},
                                         {"Accelerators", or_none(devices)}});
}

void add_measurable(Nodes& nodes, const Recording& recording, const site::Site& site,
                    int64_t yama) {
  const std::optional<spool::Counters>& counters = site.node.counters;
  std::vector<Gap> gaps = recording.gaps;
  if (site.node.description.has_queue_times == 0)
    gaps.push_back({"time queued for a CPU", "the kernel does not count it"});
  if (!counters || !counters->problem.empty())
    gaps.push_back({"hardware counters", counters ? counters->problem : "they were not tried"});
  if (yama > 1)
    gaps.push_back({"Python stacks", fmt::format("kernel.yama.ptrace_scope is {}", yama)});
  Strings can = {"placement", "MPI calls"};
  for (const char* what : {"time queued for a CPU", "Python stacks", "native samples",
                           "hardware counters", spool::kTcpGap}) {
    if (std::ranges::none_of(gaps, [&](const Gap& gap) { return gap.what == what; }))
      can.emplace_back(what);
  }
  if (!site.node.gpus.empty() && !recording.lacks(spool::kGpuGap)) can.emplace_back(spool::kGpuGap);
  Strings cannot;
  for (const Gap& gap : gaps) cannot.push_back(gap.what + " (" + gap.why + ")");
  nodes.facts.insert(nodes.facts.end(),
                     {{"Measurable", join(can, ", ")}, {"Not measurable", or_none(cannot)}});
}

}  // namespace

Result check_node(const Recording& recording, int64_t yama) {
  if (recording.processes.empty())
    throw Error("the recorder saw nothing on " + printable(recording.launch.host));
  const site::Site site(recording, 0);
  const Strings hosts = {
      site.process.setting(catalog::kSlurmNode).value_or(site.node.description.host)};
  Result result{.nodes = {{hosts}}};
  add_machine(result.nodes[0], recording, site);
  add_devices(result.nodes[0], recording, site);
  add_measurable(result.nodes[0], recording, site, yama);
  for (const site::Risks& risks :
       {site::rdma_risks(site), site::transport_risks(site), site::shm_risks(site),
        site::rank_table_risks(site), site::compiler_risks(site, 0), site::hccl_risks(site),
        site::debug_risks(site.process.program().settings)}) {
    for (const site::Risk& risk : risks) result.problems.push_back({risk, 0, hosts});
  }
  return result;
}

}  // namespace perfwrap::check
