// One thread's blocks of MPI calls, in order. Those of a large recording wait in a scratch file.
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

class CallBlocks {
 public:
  // Without `spill` they stay in memory.
  void add(spool::MpiCalls block, const std::shared_ptr<Spill>& spill = nullptr);
  // Once all are there.
  void close();
  // Each time t becomes t + offset + drift * t.
  void move_times(int64_t offset_ns, double drift) { moves_.push_back({offset_ns, drift}); }
  [[nodiscard]] bool has_folds() const { return has_folds_; }

  class Reader {
   public:
    explicit Reader(const CallBlocks& blocks) : blocks_(blocks) {}
    std::optional<spool::MpiCalls> next();

   private:
    const CallBlocks& blocks_;
    size_t page_ = 0, at_ = 0;
    std::string bytes_;
  };

 private:
  struct Page {
    int64_t offset = 0;
    size_t size = 0;
    std::string bytes;  // unless they were spilled
  };
  struct Move {
    int64_t offset_ns = 0;
    double drift = 0;
  };

  std::shared_ptr<Spill> spill_;
  std::vector<Page> pages_;
  std::string open_page_;
  std::vector<Move> moves_;
  bool has_folds_ = false;
};

}  // namespace perfwrap
