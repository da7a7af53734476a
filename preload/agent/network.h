// The bytes that the node's network devices have moved. They count all traffic, not the job's
// alone.
#pragma once

#include <map>

#include "preload/agent/output.h"
#include "preload/agent/proc.h"

namespace perfwrap::agent {

// One entry for each line of /proc/net/dev.
std::vector<spool::NetworkSample> parse_interfaces(std::string_view text);

class Network {
 public:
  explicit Network(Output& output) : output_(output) {}
  void sample(int64_t time_ns);

 private:
  struct Device {
    spool::NetworkSample first, last;
    bool last_written = false;
  };
  void note(spool::NetworkSample sample);

  Output& output_;
  ProcFile interfaces_{"/proc/net/dev"};
  std::map<std::string, Device> devices_;
};

}  // namespace perfwrap::agent
