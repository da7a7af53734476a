// Whether a process can use its node's RDMA adapter, and settings that pass a faster way by.
#pragma once

#include "analyzer/site/risk.h"

namespace perfwrap::site {

// The fastest that is up. Null if there is none.
const spool::RdmaPort* active_port(const Node& node);
// "mlx5_0 (InfiniBand, 100 Gb/s)"
std::string port_text(const spool::RdmaPort& port);
// One that is up and runs over an active port, such as ib0. Empty if there is none.
std::string fast_interface(const Node& node);
bool is_fast_interface(const Node& node, const std::string& name);

// None on a node without an adapter.
Risks rdma_risks(const Site& site);
// Settings of NCCL, Gloo, UCX or Open MPI that choose Ethernet while the fabric is up.
Risks transport_risks(const Site& site);

}  // namespace perfwrap::site
