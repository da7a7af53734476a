// Reads a RUN folder's spool files, whole or damaged, finished or still growing.
#pragma once

#include <functional>

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

// Gets each block of MPI calls, with `stream` an index into Recording::streams and its start on the
// run's clock. The blocks are not kept in memory.
using CallSink = std::function<void(const spool::MpiCalls&)>;

// The names of the spool files. None if this is no RUN folder.
Strings spool_files(const std::string& run_folder);

// Throws Error if not even the launcher's first record can be read.
Recording read_recording(const std::string& run_folder, const CallSink& sink);

}  // namespace perfwrap::ingest
