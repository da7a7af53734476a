// Adds one agent's file to a recording: its ids become indices, and its times the run's.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/ingest/spool_file.h"

namespace perfwrap::ingest {

// The agent's ids to indices.
using Indices = std::map<int64_t, int>;

inline int index_of(const Indices& indices, int64_t id) {
  const auto found = indices.find(id);
  return found != indices.end() ? found->second : kNone;
}

struct Merged {
  NodeId node;
  int64_t offset_ns = 0;  // from the agent's clock to the run's
  Indices threads;
  int64_t orphans = 0;  // threads and streams whose owner was in a lost block
};

// `file.node` must be there. `frames` and `stacks` are the file's.
Merged merge(Recording& recording, SpoolFile& file, const Indices& frames, const Indices& stacks);

}  // namespace perfwrap::ingest
