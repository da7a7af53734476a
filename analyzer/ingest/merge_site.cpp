#include "analyzer/ingest/merge_site.h"

namespace perfwrap::ingest {
namespace {

// Agents of one node read the same counters.
template <class Sample>
void add_in_order(std::vector<Sample>& samples, const std::vector<Sample>& more) {
  samples.insert(samples.end(), more.begin(), more.end());
  std::stable_sort(samples.begin(), samples.end(),
                   [](const auto& a, const auto& b) { return a.time_ns < b.time_ns; });
}

void merge_devices(Node& node, SpoolFile& file, int64_t offset_ns, const Indices& processes) {
  for (const spool::Interface& each : file.interfaces) node.interfaces[each.name] = each;
  for (const spool::RankTable& each : file.rank_tables) node.rank_tables[each.path] = each;
  for (auto& [key, port] : file.ports) {
    if (port.record.device.empty()) continue;
    node.ports[key].description = port.record;
    add_in_order(node.ports[key].samples, port.samples.take(offset_ns));
  }
  for (auto& [index, gpu] : file.gpus) {
    std::vector<spool::GpuSample> samples = gpu.samples.take(offset_ns);
    for (spool::GpuSample& sample : samples) {
      for (int64_t& process : sample.processes) process = index_of(processes, process);
      std::erase(sample.processes, kNone);
    }
    node.gpus[index].description = gpu.record;
    node.gpus[index].description.index = index;
    add_in_order(node.gpus[index].samples, samples);
  }
}

}  // namespace

void merge_site(Recording& recording, SpoolFile& file, const Merged& merged,
                const Indices& processes) {
  merge_devices(recording.nodes[merged.node], file, merged.offset_ns, processes);
  Indices surroundings;
  for (const auto& [id, seen] : file.surroundings) {
    surroundings[id] = count_of(recording.surroundings);
    const auto peak = file.shm_peaks.find(seen.shm_device);
    recording.surroundings.push_back({seen, peak != file.shm_peaks.end() ? peak->second : -1});
  }
  Agent& agent = recording.agents.back();
  agent.pid_namespace = file.node->pid_namespace;
  agent.surroundings = index_of(surroundings, file.processes[0].namespaces.surroundings);
  for (const auto& [id, index] : processes) {
    const SpoolFile::Process& from = file.processes.at(id);
    Process& process = recording.processes[index];
    process.exit_status = from.exit_status;
    process.namespaces = from.namespaces;
    process.open_devices = from.open_devices;
    process.surroundings = index_of(surroundings, from.namespaces.surroundings);
    if (process.surroundings == kNone)
      process.surroundings = process.parent != kNone
                                 ? recording.processes[process.parent].surroundings
                                 : agent.surroundings;
  }
  for (auto [id, socket] : file.sockets) {
    socket.process = index_of(processes, socket.process);
    socket.peer_process = index_of(processes, socket.peer_process);
    socket.time_ns += merged.offset_ns;
    if (socket.process != kNone) recording.sockets.push_back(std::move(socket));
  }
}

}  // namespace perfwrap::ingest
