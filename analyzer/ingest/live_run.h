// Follows a RUN folder while it is recorded. Each look reads only what is new, and the cost of a
// recording of the latest stretch does not depend on how long the job has run.
#pragma once

#include "analyzer/ingest/known_names.h"
#include "analyzer/ingest/spool_tail.h"

namespace perfwrap::ingest {

class LiveRun {
 public:
  // Throws Error if it is no RUN folder.
  LiveRun(std::string run_folder, int64_t length_ns);

  // Returns whether an agent has written since the last time.
  bool read_on();

  [[nodiscard]] const spool::Launch& launch() const { return launch_; }
  [[nodiscard]] const std::optional<spool::LaunchEnd>& end() const { return end_; }
  [[nodiscard]] const std::map<std::string, SpoolTail>& agents() const { return agents_; }
  // How far the recording has come, since the epoch.
  [[nodiscard]] int64_t reached_ns() const;

  // As if perfwrap had been attached for that stretch, unless it is the whole run so far. It is
  // written into `scratch_folder`, and read from there.
  Recording latest(const std::string& scratch_folder);

 private:
  std::string folder_;
  int64_t length_ns_;
  spool::Launch launch_;
  std::optional<spool::LaunchEnd> end_;
  std::map<std::string, SpoolTail> agents_;  // by file
  KnownNames names_;
};

}  // namespace perfwrap::ingest
