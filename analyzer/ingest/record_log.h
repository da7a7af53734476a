// Records that are put aside in order, and read again once the whole recording is known. They are
// compressed a page at a time, and those of a large recording wait in a scratch file.
#pragma once

#include "analyzer/ingest/call_blocks.h"

namespace perfwrap::ingest {

class RecordLog {
 public:
  // Without `spill` they stay in memory.
  void add(const spool::Record& record, const std::shared_ptr<Spill>& spill);
  void append(RecordLog later);
  // Once all are there.
  void close();
  [[nodiscard]] bool empty() const { return pages_.empty() && open_page_.empty(); }

  class Reader {
   public:
    explicit Reader(const RecordLog& log) : log_(&log) {}
    std::optional<spool::Record> next();

   private:
    const RecordLog* log_;
    size_t page_ = 0, at_ = 0;
    std::string bytes_;
  };

 private:
  struct Page {
    int64_t offset = 0;
    size_t size = 0;
    std::string bytes;  // unless they were spilled
  };

  std::shared_ptr<Spill> spill_;
  std::vector<Page> pages_;
  std::string open_page_;
};

}  // namespace perfwrap::ingest
