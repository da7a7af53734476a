// The rows that hold single MPI calls. Whoever has replayed the calls makes them, and the leader of
// a crew inserts those of all.
#pragma once

#include "base/crew.h"
#include "base/wire.h"
#include "report/db/rows.h"

namespace perfwrap::db {

class CallRows {
 public:
  // A helper's.
  CallRows() = default;
  explicit CallRows(const Database& database) : chunks_(database), blocks_(database) {}

  void add(const row::CallChunks& row) {
    if (chunks_) return chunks_->add(row);
    put(for_leader_, true, row.stream, row.start_ns, row.end_ns, row.longest_ns, row.calls,
        row.totals.bytes, row.data.bytes);
  }
  void add(const row::MpiCallBlocks& row) {
    if (blocks_) return blocks_->add(row);
    put(for_leader_, false, row.stream, row.start_ns, row.tick_fs, row.unfolded_calls,
        row.folded_calls, row.data.bytes);
  }

  [[nodiscard]] const std::string& for_leader() const { return for_leader_; }
  void add_helpers(std::string_view rows) {
    for (WireReader in(rows); in.has_more();) {
      if (in.take<bool>()) {
        row::CallChunks row{};
        in.read(row.stream, row.start_ns, row.end_ns, row.longest_ns, row.calls, row.totals.bytes,
                row.data.bytes);
        add(row);
      } else {
        row::MpiCallBlocks row{};
        in.read(row.stream, row.start_ns, row.tick_fs, row.unfolded_calls, row.folded_calls,
                row.data.bytes);
        add(row);
      }
    }
  }

 private:
  std::optional<Inserter<row::CallChunks>> chunks_;
  std::optional<Inserter<row::MpiCallBlocks>> blocks_;
  std::string for_leader_;
};

}  // namespace perfwrap::db
