// A block of one thread's MPI events, as stored in the spool and in report.db.
//
//   block  = zstd(size of shapes:varint, shapes, times)
//   shapes = for each event: site << 4 | kind << 1 | changed, then if changed: bytes, comm, peer,
//   tag step times  = for a call or a fold: start minus the previous end, ticks
//
// All are varints; peer, tag step and the gap are zigzag. An event has not changed if its bytes,
// comm, peer and tag step equal those of the last event of its site and kind, which in a loop they
// nearly always do. The noisy times are kept apart so that they do not spoil the compression of the
// shapes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schemas/mpi_segment.h"

namespace perfwrap::mpi {

// Far more than an agent puts in a block.
inline constexpr int64_t kMostBlockEvents = 1 << 20;

// What the last event of each site and kind was like.
class ShapeHistory {
 public:
  struct Entry {
    uint64_t bytes_comm = 0;
    int32_t peer = 0;
    uint32_t tag = 0, tag_step = 0;
  };
  // `site_kind` is the low 16 bits of Event::ticks_site_kind.
  Entry& operator[](uint32_t site_kind) {
    if (site_kind >= entries_.size()) entries_.resize(site_kind + 1);
    return entries_[site_kind];
  }
  void clear() { entries_.clear(); }

 private:
  std::vector<Entry> entries_;
};

class CallBlockWriter {
 public:
  void add(std::span<const Event> events);
  [[nodiscard]] int64_t events() const { return events_; }
  [[nodiscard]] int64_t unfolded_calls() const { return unfolded_calls_; }
  [[nodiscard]] int64_t folded_calls() const { return folded_calls_; }
  [[nodiscard]] int64_t folded_polls() const { return folded_polls_; }
  // The tick from which the block's times count.
  [[nodiscard]] uint64_t origin() const { return origin_; }
  // Returns the block and starts a new one.
  std::string finish();

 private:
  std::string shapes_, times_;
  ShapeHistory history_;
  uint64_t origin_ = 0, last_end_ = 0;
  int64_t events_ = 0, unfolded_calls_ = 0, folded_calls_ = 0, folded_polls_ = 0;
};

// Gives a block's events one at a time. Starts count from the block's origin.
class CallBlockReader {
 public:
  CallBlockReader() = default;
  // One that is too large for so many events counts as damaged.
  CallBlockReader(std::string_view block, int64_t most_events);

  // Nothing at the end, or from where the block is damaged.
  std::optional<Event> next();
  [[nodiscard]] bool damaged() const { return damaged_; }

 private:
  uint64_t take(size_t& at, size_t end);

  std::string bytes_;
  size_t shape_at_ = 0, shapes_end_ = 0, time_at_ = 0;
  ShapeHistory history_;
  uint64_t last_end_ = 0;
  int64_t left_events_ = 0;
  bool damaged_ = false;
};

// All at once. Nothing if the block is damaged.
std::optional<std::vector<Event>> read_call_block(std::string_view block);

}  // namespace perfwrap::mpi
