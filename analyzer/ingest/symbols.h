#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

// Gives each MPI call site and native frame its function, file and line, as far as its binary
// tells. A binary that has changed since the run is not used, and becomes a gap.
void resolve_symbols(Recording& recording);

}  // namespace perfwrap::ingest
