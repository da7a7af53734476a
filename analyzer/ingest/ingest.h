// Reads a RUN folder's spool files, whole or damaged, finished or still growing.
#pragma once

#include "analyzer/ingest/known_names.h"
#include "analyzer/ingest/limits.h"
#include "analyzer/ingest/recording.h"
#include "base/file.h"

namespace perfwrap::ingest {

// The names of the spool files. None if this is no RUN folder.
Strings spool_files(const std::string& run_folder);

// Empty if it cannot be read.
Mapping map_spool(const std::string& run_folder, const std::string& name);

// How many of a spool file's first `most_bytes` are in sound blocks. 0 if it cannot be read.
int64_t sound_bytes(const std::string& run_folder, const std::string& name, int64_t most_bytes);

// Both throw Error if not even the launcher's first record can be read.
spool::Launch read_launch(const std::string& run_folder);
// The leader of a crew leaves the MPI calls of most files to its helpers.
Recording read_recording(const std::string& run_folder, const Budget& budget = {},
                         const KnownNames& names = {}, Crew* crew = nullptr);

// A helper's part of a recording: the MPI calls in some of its files, each of which is read once.
class CallShelf {
 public:
  // Throws Error unless they are those that the leader has counted.
  RecordLog calls_of(const AgentSource& source, const MpiStream& stream);

 private:
  struct Calls {
    AgentSource source;
    std::map<int64_t, std::pair<CallsSize, RecordLog>> streams;
  };
  std::shared_ptr<Spill> spill_;
  std::map<std::string, Calls> files_;
};

}  // namespace perfwrap::ingest
