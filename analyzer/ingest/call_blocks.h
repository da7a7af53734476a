// One thread's blocks of MPI calls, in order. Those of a large recording wait in a scratch file.
#pragma once

#include <cmath>

#include "analyzer/ingest/record_log.h"

namespace perfwrap {

struct CallBlocks {
  // Matching holds a page of every stream. The blocks are compressed already.
  RecordLog log{4096, false};
  // By each offset and drift in turn, a time t becomes t + offset + drift * t.
  std::vector<std::pair<int64_t, double>> moves{};
  bool has_folds = false;

  // Without `spill` they stay in memory.
  void add(spool::MpiCalls block, const std::shared_ptr<Spill>& spill = nullptr) {
    note_folds(block);
    log.add(std::move(block), spill);
  }
  void note_folds(const spool::MpiCalls& block) {
    has_folds = has_folds || block.folded_calls > block.folded_polls;
  }
  // Once all are there.
  void close() { log.close(); }

  class Reader {
   public:
    explicit Reader(const CallBlocks& blocks) : blocks_(blocks), records_(blocks.log) {}

    std::optional<spool::MpiCalls> next() {
      auto record = records_.next();
      if (!record) return std::nullopt;
      auto& block = std::get<spool::MpiCalls>(*record);
      for (const auto& [offset_ns, drift] : blocks_.moves) {
        block.start_ns += offset_ns + std::llround(drift * static_cast<double>(block.start_ns));
        block.tick_fs += std::llround(drift * static_cast<double>(block.tick_fs));
      }
      return std::move(block);
    }

   private:
    const CallBlocks& blocks_;
    RecordLog::Reader records_;
  };
};

}  // namespace perfwrap
