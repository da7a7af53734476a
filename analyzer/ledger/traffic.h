// The TCP traffic between the job's workers.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

// The interface that has the socket's own address. Empty if none has.
std::string interface_of(const Recording& recording, const spool::TcpSocket& socket);

class PeerNodes {
 public:
  explicit PeerNodes(const Recording& recording);
  // The job's node at the other end, or kNone.
  [[nodiscard]] int of(const spool::TcpSocket& socket) const;

 private:
  const Recording& recording_;
  std::map<std::string, int> by_address_;
};

// Of one process's connections by one interface to one peer.
struct TcpTotal {
  ProcessId process;
  NodeId peer_node;
  ProcessId peer_process;
  std::string interface;
  int64_t connections = 0, sent_bytes = 0, received_bytes = 0;
};
std::vector<TcpTotal> total_tcp(const Recording& recording);

struct Traffic {
  double bytes = 0;                        // sent, as far as the recorder saw
  const spool::TcpSocket* most = nullptr;  // the connection that sent most
  bool is_mpis = false;                    // it fits what the ranks gave to MPI
};
Traffic tcp_within_nodes(const Measurements& model);
Traffic tcp_across_nodes(const Measurements& model);

}  // namespace perfwrap::model
