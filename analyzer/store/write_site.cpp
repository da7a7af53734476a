#include "analyzer/model/devices.h"
#include "analyzer/model/traffic.h"
#include "analyzer/site/site.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_hardware(const Database& database, const Recording& recording, const Detail& detail) {
  Statement interfaces = database.inserter("interfaces");
  Statement ports = database.inserter("rdma_ports");
  Statement port_samples = database.inserter("rdma_samples");
  Statement gpus = database.inserter("gpus");
  Statement gpu_samples = database.inserter("gpu_samples");
  for (int id = 0; id < count_of(recording.nodes); ++id) {
    const Node& node = recording.nodes[id];
    for (const auto& [name, each] : node.interfaces)
      interfaces.insert(id, name, each.kind, each.is_up,
                        only_if(each.megabits_per_s > 0, each.megabits_per_s));
    for (const auto& [key, port] : node.ports) {
      const spool::RdmaPort& about = port.description;
      ports.insert(id, about.device, about.port, about.state, about.physical_state,
                   about.link_layer, only_if(about.megabits_per_s > 0, about.megabits_per_s),
                   unless_empty(about.verbs_file));
      for (const spool::RdmaSample& each : detail.thinned(port.samples)) {
        port_samples.insert(id, about.device, about.port, to_seconds(each.time_ns),
                            unless_negative(each.received_bytes), unless_negative(each.sent_bytes),
                            unless_negative(each.received_packets),
                            unless_negative(each.sent_packets));
      }
    }
    for (const auto& [index, gpu] : node.gpus) {
      const spool::Gpu& about = gpu.description;
      gpus.insert(id, index, unless_empty(about.name), unless_empty(about.uuid),
                  unless_negative(about.memory_bytes));
      for (const spool::GpuSample& each : detail.thinned(gpu.samples))
        gpu_samples.insert(id, index, to_seconds(each.time_ns), unless_negative(each.busy_percent),
                           unless_negative(each.memory_bytes));
    }
  }
}

void write_tcp_traffic(const Database& database, const Recording& recording) {
  struct Sum {
    int64_t connections = 0;
    double sent_bytes = 0, received_bytes = 0;
  };
  std::map<std::tuple<int64_t, std::string, int, int64_t>, Sum> sums;
  const model::PeerNodes peers(recording);
  for (const spool::TcpSocket& socket : recording.sockets) {
    Sum& sum = sums[{socket.process, model::interface_of(recording, socket), peers.of(socket),
                     socket.peer_process}];
    ++sum.connections;
    sum.sent_bytes += static_cast<double>(socket.sent_bytes);
    sum.received_bytes += static_cast<double>(socket.received_bytes);
  }
  Statement rows = database.inserter("tcp_traffic");
  for (const auto& [key, sum] : sums) {
    const auto& [process, interface, node, peer] = key;
    rows.insert(process, unless_empty(interface), unless_negative(node), unless_negative(peer),
                sum.connections, sum.sent_bytes, sum.received_bytes);
  }
}

void write_surroundings(const Database& database, const Recording& recording) {
  Statement devices = database.inserter("process_devices");
  Statement open = database.inserter("open_devices");
  Statement rows = database.inserter("surroundings");
  const auto uses = model::find_devices(recording);
  for (int id = 0; id < count_of(recording.processes); ++id) {
    const site::Site site(recording, id);
    for (const model::DeviceUse& each : uses[id])
      devices.insert(id, each.kind, each.number, each.source);
    for (const std::string& each : site.process.open_devices) open.insert(id, each);
    if (!site.is_known) continue;
    const spool::Program& program = site.process.program();
    const bool has_limit = program.lockable_bytes >= 0;
    rows.insert(
        id, only_if(site.is_in_container(), site.platform_name()),
        unless_negative(site.around.seen.shm_bytes), unless_negative(site.around.shm_peak_bytes),
        only_if(has_limit, program.lockable_bytes == INT64_MAX ? -1 : program.lockable_bytes),
        only_if(has_limit, site.has_ipc_lock()));
  }
}

}  // namespace

void write_site(const Database& database, const Recording& recording, const Detail& detail) {
  write_hardware(database, recording, detail);
  write_tcp_traffic(database, recording);
  write_surroundings(database, recording);
}

}  // namespace perfwrap::store
