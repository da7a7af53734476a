// One thread's blocks of MPI calls, in order. Those of a large recording wait in a scratch file.
#pragma once

#include <cmath>

#include "analyzer/ingest/record_log.h"

namespace perfwrap {

class CallBlocks {
 public:
  // Without `spill` they stay in memory.
  void add(spool::MpiCalls block, const std::shared_ptr<Spill>& spill = nullptr) {
    has_folds_ = has_folds_ || block.folded_calls > block.folded_polls;
    log_.add(std::move(block), spill);
  }
  // Once all are there.
  void close() { log_.close(); }
  // Each time t becomes t + offset + drift * t.
  void move_times(int64_t offset_ns, double drift) { moves_.emplace_back(offset_ns, drift); }
  [[nodiscard]] bool has_folds() const { return has_folds_; }

  class Reader {
   public:
    explicit Reader(const CallBlocks& blocks) : blocks_(blocks), records_(blocks.log_) {}

    std::optional<spool::MpiCalls> next() {
      auto record = records_.next();
      if (!record) return std::nullopt;
      auto& block = std::get<spool::MpiCalls>(*record);
      for (const auto& [offset_ns, drift] : blocks_.moves_) {
        block.start_ns += offset_ns + std::llround(drift * static_cast<double>(block.start_ns));
        block.tick_fs += std::llround(drift * static_cast<double>(block.tick_fs));
      }
      return std::move(block);
    }

   private:
    const CallBlocks& blocks_;
    RecordLog::Reader records_;
  };

 private:
  // Matching holds a page of every stream. The blocks are compressed already.
  RecordLog log_{4096, false};
  std::vector<std::pair<int64_t, double>> moves_;
  bool has_folds_ = false;
};

}  // namespace perfwrap
