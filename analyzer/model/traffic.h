// The TCP traffic between the job's workers.
#pragma once

#include "analyzer/model/model.h"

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

struct Traffic {
  double bytes = 0;                        // sent, as far as the recorder saw
  const spool::TcpSocket* most = nullptr;  // the connection that sent most
  bool is_mpis = false;                    // it fits what the ranks gave to MPI
};
Traffic tcp_within_nodes(const Model& model);
Traffic tcp_across_nodes(const Model& model);

// The processes that have a worker's active thread, in the workers' order.
std::vector<int> worker_processes(const Model& model);
// A rank of MPI, or of a framework that numbers its processes, among others.
bool is_distributed(const Process& process);

}  // namespace perfwrap::model
