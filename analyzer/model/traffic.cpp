#include "analyzer/model/traffic.h"

#include <set>

namespace perfwrap::model {
namespace {

std::string interface_with(const Node& node, const std::string& address) {
  for (const auto& [name, interface] : node.interfaces) {
    if (std::count(interface.addresses.begin(), interface.addresses.end(), address) > 0 ||
        (interface.kind == "loopback" && address.starts_with("127.")))
      return name;
  }
  return "";
}

// The recorder misses a connection's last moments, and MPI adds headers and passes data on.
bool fits_mpi(const Recording& recording, double tcp_bytes) {
  constexpr double kLeastShare = 0.05, kMostFactor = 30, kHeaderBytes = 64;
  double bytes = 0;
  for (const Thread& thread : recording.threads)
    bytes += static_cast<double>(thread.mpi_bytes) +
             kHeaderBytes * static_cast<double>(thread.mpi_calls);
  return tcp_bytes >= kLeastShare * bytes && tcp_bytes <= kMostFactor * bytes;
}

template <class Counts>
Traffic sum_traffic(const Model& model, Counts counts) {
  const std::vector<int> list = worker_processes(model);
  const std::set<int64_t> workers(list.begin(), list.end());
  Traffic traffic;
  for (const spool::TcpSocket& socket : model.recording.sockets) {
    if (!workers.contains(socket.process) || !counts(socket, workers)) continue;
    traffic.bytes += static_cast<double>(socket.sent_bytes);
    if (traffic.most == nullptr || socket.sent_bytes > traffic.most->sent_bytes)
      traffic.most = &socket;
  }
  traffic.is_mpis = traffic.most != nullptr &&
                    model.recording.processes[traffic.most->process].world_size > 1 &&
                    fits_mpi(model.recording, traffic.bytes);
  return traffic;
}

}  // namespace

std::string interface_of(const Recording& recording, const spool::TcpSocket& socket) {
  return interface_with(recording.nodes[recording.processes[socket.process].node], socket.address);
}

PeerNodes::PeerNodes(const Recording& recording) : recording_(recording) {
  for (int node = 0; node < count_of(recording.nodes); ++node) {
    for (const auto& [name, interface] : recording.nodes[node].interfaces) {
      for (const std::string& address : interface.addresses) by_address_.emplace(address, node);
    }
  }
}

int PeerNodes::of(const spool::TcpSocket& socket) const {
  // Loopback and Docker's bridge have the same address on every node.
  const int own = recording_.processes[socket.process].node;
  if (socket.peer_process != kNone ||
      !interface_with(recording_.nodes[own], socket.peer_address).empty())
    return own;
  const auto found = by_address_.find(socket.peer_address);
  return found != by_address_.end() ? found->second : kNone;
}

Traffic tcp_within_nodes(const Model& model) {
  return sum_traffic(model, [](const spool::TcpSocket& socket, const std::set<int64_t>& workers) {
    return socket.peer_process != socket.process && workers.contains(socket.peer_process);
  });
}

Traffic tcp_across_nodes(const Model& model) {
  const PeerNodes peers(model.recording);
  return sum_traffic(model, [&](const spool::TcpSocket& socket, const std::set<int64_t>&) {
    const int peer = peers.of(socket);
    return peer != kNone && peer != model.recording.processes[socket.process].node &&
           model.allocations[peer].has_workers;
  });
}

std::vector<int> worker_processes(const Model& model) {
  std::vector<int> processes;
  std::set<int> seen;
  for (const Worker& worker : model.workers.list) {
    for (const int thread : worker.threads) {
      const int process = model.recording.threads[thread].process;
      if (model.workers.is_active[thread] && seen.insert(process).second)
        processes.push_back(process);
    }
  }
  return processes;
}

bool is_distributed(const Process& process) {
  const auto is_many = [&](const char* name) {
    return parse_integer(process.setting(name).value_or("")).value_or(0) > 1;
  };
  return process.world_size > 1 || is_many("WORLD_SIZE") || is_many("RANK_SIZE") ||
         is_many("OMPI_COMM_WORLD_SIZE") || is_many("PMI_SIZE");
}

}  // namespace perfwrap::model
