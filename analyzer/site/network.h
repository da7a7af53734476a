// What a node's network devices moved during the run.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

// Running totals, by device and then by time. What several agents saw counts once.
std::vector<spool::NetworkSample> network_samples(const Recording& recording, NodeId node);

}  // namespace perfwrap::model
