// From tiles to a lane's pixel columns. Each column gets the mean of the bins under it, weighted by
// how much of it they cover, so nothing that is too short to see is left out.
#pragma once

#include <cmath>

#include "gui/model/source.h"
#include "gui/model/time_view.h"

namespace perfwrap::gui {

// Calls visit(tile) for those that the axis shows of the run. They are of the coarsest level whose
// bins are no wider than a pixel, and none coarser than a whole run needs.
template <class Visit>
void each_tile(const TimeAxis& axis, int64_t wall_ns, Visit visit) {
  const int shift = std::clamp(std::ilogb(std::max(axis.ns_per_pixel(), 1.0)), 0,
                               timeline::shift_for(wall_ns, timeline::kTileBins));
  const double end_ns = std::min(axis.to_ns, static_cast<double>(wall_ns));
  for (TileId id{shift, static_cast<int64_t>(axis.from_ns) >> (shift + timeline::kTileShift)};
       static_cast<double>(id.start_ns()) < end_ns; ++id.index) {
    visit(id);
  }
}

template <size_t Channels>
class Columns {
 public:
  using Column = std::array<float, Channels>;

  // find(tile, is_wanted) gives a tile, or null. One that is missing is replaced by a coarser one.
  template <class Find>
  void fill(const TimeAxis& axis, int64_t wall_ns, Find find) {
    values_.assign(axis.width, Column{});
    gaps_.clear();
    const int top_shift = timeline::shift_for(wall_ns, timeline::kTileBins);
    each_tile(axis, wall_ns, [&](TileId id) {
      const Range part{id.start_ns(), id.end_ns()};
      for (TileId at = id; at.shift <= top_shift; at = at.parent()) {
        if (const auto tile = find(at, at.shift == id.shift)) return add(axis, *tile, at, part);
      }
      gaps_.push_back(part);
    });
  }

  [[nodiscard]] const std::vector<Column>& values() const { return values_; }
  [[nodiscard]] Column sums() const {
    Column all{};
    for (const Column& column : values_) {
      for (size_t channel = 0; channel < Channels; ++channel) all[channel] += column[channel];
    }
    return all;
  }
  // Where there is no tile at all yet.
  [[nodiscard]] const std::vector<Range>& gaps() const { return gaps_; }

 private:
  void add(const TimeAxis& axis, const TileOf<Channels>& tile, TileId id, Range part) {
    const double per_ns = 1 / axis.ns_per_pixel();
    const auto pixel_of = [&](int64_t time_ns) {
      return (static_cast<double>(time_ns) - axis.from_ns) * per_ns;
    };
    const double origin = pixel_of(id.start_ns());
    const double bin_width = std::ldexp(per_ns, id.shift);
    const double end = std::min<double>(pixel_of(part.to_ns), axis.width);
    double x = std::max(pixel_of(part.from_ns), 0.0);
    auto bin = static_cast<int>(std::max(x - origin, 0.0) / bin_width);
    for (auto column = static_cast<int>(x); x < end && bin < timeline::kTileBins; ++column) {
      const double column_end = std::min<double>(column + 1, end);
      Column sum = values_[column];
      while (bin < timeline::kTileBins) {
        const double bin_end = origin + (bin + 1) * bin_width;
        const double edge = std::max(std::min(bin_end, column_end), x);
        const auto weight = static_cast<float>(edge - x);
        for (size_t channel = 0; channel < Channels; ++channel)
          sum[channel] += weight * tile[bin][channel];
        x = edge;
        if (bin_end > column_end) break;
        ++bin;
      }
      values_[column] = sum;
    }
  }

  std::vector<Column> values_;
  std::vector<Range> gaps_;
};

}  // namespace perfwrap::gui
