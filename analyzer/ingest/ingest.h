// Reads a RUN folder's spool files, whole or damaged, finished or still growing.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

// The names of the spool files. None if this is no RUN folder.
Strings spool_files(const std::string& run_folder);

// Throws Error if not even the launcher's first record can be read.
Recording read_recording(const std::string& run_folder);

}  // namespace perfwrap::ingest
