// Reads a run's stretches, calls and summaries. It takes as long as the file does, so it is for the
// loaders' threads, any number of them. Everything throws Error if the report is damaged.
#pragma once

#include "gui/model/loader.h"
#include "gui/model/run.h"
#include "report/timeline/bins.h"

namespace perfwrap::gui {

using timeline::Call;
using timeline::TileId;
using Calls = std::vector<Call>;

template <size_t Channels>
using TileOf = std::array<std::array<float, Channels>, timeline::kTileBins>;
using Tile = TileOf<timeline::kChannelCount>;

struct Chunk {
  int64_t row = 0;
  int stream = 0;
  Range range;
  int64_t longest_ns = 0, calls = 0;
};

class Source {
 public:
  explicit Source(const Run& run) : run_(run) {}

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] Cache& cache() { return cache_; }

  std::shared_ptr<const timeline::Stretches> stretches(int thread);
  // Those of the thread that touch the range.
  [[nodiscard]] std::vector<Chunk> chunks(int thread, Range range) const;
  std::shared_ptr<const Calls> calls(const Chunk& chunk);
  [[nodiscard]] timeline::CallTotals totals(const Chunk& chunk) const;

  // From the stored summary if there is one, and else from what lies beneath it.
  Tile tile(Lane lane, TileId id, const Stop& stop);
  // The calls that are worth drawing one by one: those a few bins long or, if there are few, all.
  Calls notable_calls(int thread, TileId id, const Stop& stop);

 private:
  static constexpr size_t kBudgetBytes = 80 << 20;

  [[nodiscard]] std::optional<timeline::Bins> stored(Lane lane, TileId id) const;
  void add_thread(timeline::Bins& bins, int thread, TileId id, const Stop& stop);

  const Run& run_;
  Cache cache_{kBudgetBytes};
};

}  // namespace perfwrap::gui
