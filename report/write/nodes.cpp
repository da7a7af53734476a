// The machines, with their networks, devices and limits.
#include "analyzer/site/network.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

void write_machine(const Database& database, const model::Model& model, int id) {
  constexpr std::array kSources = {"machine", "slurm", "scheduler"};
  const Node& node = model.recording.nodes[id];
  const spool::Node& about = node.description;
  const model::Allocation& allocation = model.allocations[id];
  const model::AllocationAccount& account = model.ledger.allocations[id];
  Inserter<row::Nodes>(database).add(
      {.id = id,
       .host = about.host,
       .kernel = about.kernel,
       .cpu_model = unless_empty(about.cpu_model),
       .memory_bytes = about.memory_bytes,
       .probe_ns = only_if(!node.probes.empty(), node.probe().value_or(spool::Probe{}).cpu_ns),
       .topology_xml = unless_empty(about.topology_xml),
       .has_workers = allocation.has_workers,
       .allocated_by = kSources[static_cast<size_t>(allocation.source)],
       .allocated_cpus = allocation.cpus.text(),
       .job_s = account.job_s,
       .others_s = account.others_s,
       .taken_s = account.taken_s,
       .idle_s = account.idle_s,
       .unattributed_s = account.unattributed_s});
  Inserter<row::Cpus> cpus(database);
  for (const Cpu& cpu : node.cpus) {
    cpus.add({.node = id,
              .cpu = cpu.id,
              .core = unless_negative(cpu.core),
              .package = only_if(cpu.core >= 0, cpu.package),
              .numa_node = only_if(cpu.core >= 0, cpu.numa_node),
              .allocated = allocation.cpus.contains(cpu.id)});
  }
  Inserter<row::Libraries> libraries(database);
  for (const spool::Library& each : node.libraries)
    libraries.add({.node = id, .kind = each.kind, .path = each.path});
  Inserter<row::FileSystems> file_systems(database);
  for (const spool::FileSystem& each : node.file_systems)
    file_systems.add({.node = id, .mount = each.point, .type = each.type, .source = each.source});
  Inserter<row::Neighbours> neighbours(database);
  for (const spool::Neighbour& each : node.neighbours) {
    neighbours.add({.node = id,
                    .pid = each.pid,
                    .name = each.name,
                    .same_user = each.same_user,
                    .cpu_s = to_seconds(each.cpu_ns),
                    .span_s = to_seconds(each.span_ns)});
  }
}

void write_network(const Database& database, const Recording& recording, int id,
                   const Detail& detail) {
  Inserter<row::Interfaces> interfaces(database);
  for (const auto& [name, each] : recording.nodes[id].interfaces)
    interfaces.add({.node = id,
                    .name = name,
                    .kind = each.kind,
                    .up = each.is_up,
                    .megabits_per_s = if_positive(each.megabits_per_s)});
  Inserter<row::NetworkSamples> network(database);
  for (const spool::NetworkSample& each : thinned_network_samples(recording, id, detail))
    network.add({.node = id,
                 .device = each.device,
                 .time_s = to_seconds(each.time_ns),
                 .received_bytes = each.received_bytes,
                 .sent_bytes = each.sent_bytes});
  Inserter<row::RdmaPorts> ports(database);
  Inserter<row::RdmaSamples> samples(database);
  for (const auto& [key, port] : recording.nodes[id].ports) {
    const spool::RdmaPort& about = port.description;
    ports.add({.node = id,
               .device = about.device,
               .port = about.port,
               .state = about.state,
               .physical_state = about.physical_state,
               .link_layer = about.link_layer,
               .megabits_per_s = if_positive(about.megabits_per_s),
               .verbs_file = unless_empty(about.verbs_file)});
    for (const spool::RdmaSample& each : detail.thinned(port.samples)) {
      samples.add({.node = id,
                   .device = about.device,
                   .port = about.port,
                   .time_s = to_seconds(each.time_ns),
                   .received_bytes = unless_negative(each.received_bytes),
                   .sent_bytes = unless_negative(each.sent_bytes),
                   .received_packets = unless_negative(each.received_packets),
                   .sent_packets = unless_negative(each.sent_packets)});
    }
  }
}

void write_gpus(const Database& database, const Recording& recording, int id,
                const Detail& detail) {
  Inserter<row::Gpus> gpus(database);
  Inserter<row::GpuSamples> samples(database);
  for (const auto& [index, gpu] : recording.nodes[id].gpus) {
    const spool::Gpu& about = gpu.description;
    gpus.add({.node = id,
              .gpu = index,
              .name = unless_empty(about.name),
              .uuid = unless_empty(about.uuid),
              .memory_bytes = unless_negative(about.memory_bytes)});
    for (const spool::GpuSample& each : detail.thinned(gpu.samples))
      samples.add({.node = id,
                   .gpu = index,
                   .time_s = to_seconds(each.time_ns),
                   .busy_percent = unless_negative(each.busy_percent),
                   .used_bytes = unless_negative(each.memory_bytes)});
  }
}

}  // namespace

std::vector<spool::NetworkSample> thinned_network_samples(const Recording& recording, NodeId node,
                                                          const Detail& detail) {
  std::map<std::string, std::vector<spool::NetworkSample>> by_device;
  for (const spool::NetworkSample& sample : model::network_samples(recording, node))
    by_device[sample.device].push_back(sample);
  std::vector<spool::NetworkSample> kept;
  for (const auto& [device, samples] : by_device) {
    for (const spool::NetworkSample& sample : detail.thinned(samples)) kept.push_back(sample);
  }
  return kept;
}

void write_nodes(const Database& database, const Analysis& analysis, const Detail& detail) {
  const Recording& recording = analysis.model.recording;
  for (int id = 0; id < count_of(recording.nodes); ++id) {
    write_machine(database, analysis.model, id);
    write_network(database, recording, id, detail);
    write_gpus(database, recording, id, detail);
  }
  Inserter<row::Cgroups> cgroups(database);
  for (const Cgroup& cgroup : recording.cgroups) {
    row::Cgroups row{.node = cgroup.node,
                     .path = cgroup.limits.path,
                     .version = cgroup.limits.version,
                     .quota_cpus = only_if(cgroup.quota() > 0, cgroup.quota()),
                     .memory_limit_bytes = if_positive(cgroup.limits.memory_limit_bytes)};
    if (const auto& samples = cgroup.samples; !samples.empty()) {
      row.throttled_s = to_seconds(samples.back().throttled_ns - samples.front().throttled_ns);
      row.throttled_periods = samples.back().throttled_periods - samples.front().throttled_periods;
    }
    cgroups.add(row);
  }
  Inserter<row::TcpTraffic> traffic(database);
  for (const model::TcpTotal& each : analysis.tcp_totals) {
    traffic.add({.process = each.process,
                 .interface = unless_empty(each.interface),
                 .peer_node = each.peer_node,
                 .peer_process = each.peer_process,
                 .connections = each.connections,
                 .sent_bytes = each.sent_bytes,
                 .received_bytes = each.received_bytes});
  }
}

}  // namespace perfwrap::db
