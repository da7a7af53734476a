// Records that are put aside in order, and read again once the whole recording is known. They are
// stored a page at a time, and those of a large recording wait in a scratch file.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/file.h"
#include "schemas/spool.h"

namespace perfwrap {

// Any thread may use it.
class Spill {
 public:
  explicit Spill(File file) : file_(std::move(file)) {}
  // Returns their offset. Both throw Error.
  int64_t put(std::string_view bytes);
  [[nodiscard]] std::string get(int64_t offset, size_t size) const;

 private:
  File file_;
  std::atomic<int64_t> size_ = 0;
};

class RecordLog {
 public:
  RecordLog() = default;
  RecordLog(size_t page_bytes, bool compresses)
      : page_bytes_(page_bytes), compresses_(compresses) {}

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

  size_t page_bytes_ = 8192;  // each live thread that makes marks holds one page
  bool compresses_ = true;
  std::shared_ptr<Spill> spill_;
  std::vector<Page> pages_;
  std::string open_page_;
};

}  // namespace perfwrap
