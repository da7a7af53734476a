// What the two rules on the network share.
#pragma once

#include "analyzer/ledger/traffic.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {

// What a message costs at the least, on a faster transport than TCP.
struct Transport {
  double latency_s = 0, bytes_per_s = 0;
};
// A cache line from one core to another, and one copy at a core's usual speed.
inline constexpr Transport kSharedMemory{0.4e-6, 10e9};
Transport rdma_transport(const spool::RdmaPort& port);

// The finding, with the gain of moving the ranks' messages to that transport. It is the note too.
Found priced_for(const Situation& situation, Finding finding, Transport transport);

// "At least 1.2 GB went over TCP between them, on eth0."
Text traffic_text(const Model& model, const model::Traffic& traffic);

}  // namespace perfwrap::rules
