#pragma once

#include "analyzer/ingest/known_names.h"

namespace perfwrap::ingest {

// Gives each MPI call site and native frame its function, file and line, and the calls that were
// inlined there, as far as `known` or its binary tells. A binary that has changed since the run is
// not used, and may become a gap.
void resolve_symbols(Recording& recording, const KnownNames& known);

}  // namespace perfwrap::ingest
