// The node's network interfaces and RDMA ports, from sysfs. `sys` is where that is mounted.
#pragma once

#include "preload/agent/output.h"

namespace perfwrap::agent {

// Without their addresses.
std::vector<spool::Interface> read_interfaces(const std::string& sys);
std::vector<spool::RdmaPort> read_rdma_ports(const std::string& sys);
spool::RdmaSample read_port_counters(const std::string& sys, const spool::RdmaPort& port);

class Fabric {
 public:
  explicit Fabric(Output& output);

  [[nodiscard]] bool has_rdma() const { return !ports_.empty(); }
  void write(int64_t time_ns, bool is_last);

 private:
  Output& output_;
  std::vector<spool::RdmaPort> ports_;
  int64_t due_ns_ = 0;
};

}  // namespace perfwrap::agent
