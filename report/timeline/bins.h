// Time cut into equal bins of 2^shift nanoseconds, counted from the start of the run. Each bin
// holds how many threads were in each band, on average. 256 bins make a tile.
//
//   tile = for each channel, with that of the overhead last, for each bin: the value in units of
//   2^-14
#pragma once

#include "report/timeline/bands.h"
#include "report/timeline/call.h"
#include "report/timeline/stretch.h"

namespace perfwrap::timeline {

// The channels are the ledger's bands, and the part of "inside MPI" that waits for a late rank.
inline constexpr size_t kLateChannel = model::kBandCount, kChannelCount = kLateChannel + 1;
inline constexpr int kTileShift = 8, kTileBins = 1 << kTileShift;

struct TileId {
  int shift = 0;
  int64_t index = 0;

  [[nodiscard]] int64_t first_bin() const { return index << kTileShift; }
  [[nodiscard]] int64_t start_ns() const { return index << (kTileShift + shift); }
  [[nodiscard]] int64_t end_ns() const { return (index + 1) << (kTileShift + shift); }
  [[nodiscard]] TileId parent() const { return {shift + 1, index >> 1}; }
};

// The least at which so many bins hold the time.
int shift_for(int64_t time_ns, int64_t bins);

// What the table summaries has tiles of. All but a thread are sums of active threads.
enum class Summary : uint8_t { Thread, Worker, Node, Job };
inline constexpr std::array<const char*, 4> kSummaryNames = {"thread", "worker", "node", "job"};

class Bins {
 public:
  using Cell = std::array<double, kChannelCount>;

  // Those that the range touches, from time 0 on.
  Bins(int shift, int64_t from_ns, int64_t to_ns);
  explicit Bins(TileId tile) : Bins(tile.shift, tile.start_ns(), tile.end_ns()) {}

  // A thread is its stretches once, and then each of its calls once, in any batches.
  void add_stretches(std::span<const Stretch> stretches);
  void add_calls(std::span<const Stretch> stretches, std::span<const Call> calls);
  // Of the same shift, or a finer one.
  void add(const Bins& other);

  [[nodiscard]] int shift() const { return shift_; }
  [[nodiscard]] int64_t start_ns() const { return first_ << shift_; }
  [[nodiscard]] int64_t end_ns() const { return end_bin() << shift_; }
  // 0 outside its range.
  [[nodiscard]] double at(int64_t bin, size_t channel) const;

  [[nodiscard]] std::string pack(int64_t tile_index) const;
  // Throws Error if the blob is damaged.
  static Bins unpack(std::string_view blob, TileId tile);

 private:
  [[nodiscard]] int64_t end_bin() const { return first_ + std::ssize(cells_); }
  void spread(int64_t from_ns, int64_t to_ns, const Cell& rates, double weight);

  int shift_;
  int64_t first_;
  std::vector<Cell> cells_;
};

}  // namespace perfwrap::timeline
