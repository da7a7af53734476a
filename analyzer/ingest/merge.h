// Adds one agent's file to a recording: its ids become indices, and its times the run's.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/ingest/spool_file.h"

namespace perfwrap::ingest {

struct Merged {
  int64_t offset_ns = 0;           // from the agent's clock to the run's
  std::map<int64_t, int> streams;  // the agent's ids to indices
  int64_t orphans = 0;             // threads and streams whose owner was in a lost block
};

// `file.node` must be there.
Merged merge(Recording& recording, SpoolFile& file);

}  // namespace perfwrap::ingest
