// Which file system a blocked thread waits for. Only links under /proc are read: touching the file
// itself would hang the agent on the same stalled storage.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "preload/agent/output.h"
#include "preload/agent/thread.h"

namespace perfwrap::agent {

// There the kernel writes blanks and backslashes in octal.
std::string mountinfo_path(std::string_view text);
std::vector<spool::Mount> parse_mounts(std::string_view mountinfo);

// The one that holds this absolute path, or null.
const spool::Mount* mount_of(const std::vector<spool::Mount>& mounts, std::string_view path);

class Mounts {
 public:
  explicit Mounts(Output& output) : output_(output) {}

  // Its id in the spool, or 0 if it cannot be told.
  int64_t awaited_by(Thread& thread);
  // Null if it cannot be told.
  const spool::Mount* under_working_folder(int pid);

 private:
  const std::vector<spool::Mount>& mounts_of(int pid);
  int64_t guess(int pid);
  int64_t id_of(int pid, const std::string& file, bool exact);

  struct Guess {
    int64_t mount = 0, time_ns = 0;
  };

  Output& output_;
  std::map<std::string, std::vector<spool::Mount>> by_namespace_;
  std::map<std::pair<std::string, bool>, int64_t> ids_;
  std::map<int, Guess> guesses_;  // by pid
};

}  // namespace perfwrap::agent
