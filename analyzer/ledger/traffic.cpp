#include "analyzer/ledger/traffic.h"

#include <set>

namespace perfwrap::model {
namespace {

std::string interface_with(const Node& node, const std::string& address) {
  for (const auto& [name, interface] : node.interfaces) {
    if (std::ranges::count(interface.addresses, address) > 0 ||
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
Traffic sum_traffic(const Measurements& model, Counts counts) {
  const std::vector<int>& list = model.workers.processes;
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
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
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

std::vector<TcpTotal> total_tcp(const Recording& recording) {
  std::map<std::tuple<int, std::string, int, int>, TcpTotal> sums;
  const PeerNodes peers(recording);
  for (const spool::TcpSocket& socket : recording.sockets) {
    const TcpTotal key{static_cast<int>(socket.process), peers.of(socket),
                       static_cast<int>(socket.peer_process), interface_of(recording, socket)};
    TcpTotal& sum =
        sums.try_emplace({key.process, key.interface, key.peer_node, key.peer_process}, key)
            .first->second;
    ++sum.connections;
    sum.sent_bytes += socket.sent_bytes;
    sum.received_bytes += socket.received_bytes;
  }
  std::vector<TcpTotal> totals;
  totals.reserve(sums.size());
  for (const auto& [key, sum] : sums) totals.push_back(sum);
  return totals;
}

Traffic tcp_within_nodes(const Measurements& model) {
  return sum_traffic(model, [](const spool::TcpSocket& socket, const std::set<int64_t>& workers) {
    return socket.peer_process != socket.process && workers.contains(socket.peer_process);
  });
}

Traffic tcp_across_nodes(const Measurements& model) {
  const PeerNodes peers(model.recording);
  return sum_traffic(model, [&](const spool::TcpSocket& socket, const std::set<int64_t>&) {
    const int peer = peers.of(socket);
    return peer != kNone && peer != model.recording.processes[socket.process].node &&
           model.allocations[peer].has_workers;
  });
}

}  // namespace perfwrap::model
