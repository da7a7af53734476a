// What an agent keeps in memory once its spool is near --max-size: of each total only the latest
// record, and no timeline. Its size follows the number of processes and threads, not the time.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schemas/spool.h"

namespace perfwrap::agent {

// A process or a thread, by its id in the spool.
struct Task {
  enum Kind : uint8_t { kNone, kProcess, kThread } kind = kNone;
  int64_t id = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
  auto operator<=>(const Task&) const = default;
};

class HeldRecords {
 public:
  void add(spool::Record record);
  // For each record that went into the spool before any was held.
  void note_written(const spool::Record& record);
  // Forgets one that has ended, with its threads, unless the spool has its birth already.
  void drop(Task task);
  // In an order that a reader expects. Nothing is held afterwards.
  std::vector<spool::Record> take();

  // Before compression.
  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] int64_t dropped_threads() const { return dropped_threads_; }
  [[nodiscard]] int64_t dropped_marks() const { return dropped_marks_; }

 private:
  struct Group {
    std::map<std::string, spool::Record> records;
    std::set<int64_t> threads, streams;
    int64_t process = 0;  // of a thread
    bool has_birth = false;
  };
  Task owner_of(const spool::Record& record);

  std::map<Task, Group> groups_;
  std::map<int64_t, int64_t> stream_threads_;
  std::set<Task> dropped_;     // the latest, of which more records may come
  int64_t newest_thread_ = 0;  // a thread's record comes again, as when it is renamed
  int64_t bytes_ = 0, dropped_threads_ = 0, dropped_marks_ = 0;
};

}  // namespace perfwrap::agent
