#include "report/timeline/bins.h"

#include <cmath>

#include "report/timeline/packing.h"
#include "report/timeline/weave.h"

namespace perfwrap::timeline {
namespace {

constexpr double kOneThread = 1 << 14;

// Release 1.0 had all but the last.
constexpr std::array<size_t, kChannelCount> kStoredOrder = {
    model::kWorkingBand, model::kMpiBand,     model::kSpinningBand,
    model::kQueuedBand,  model::kWaitingBand, model::kStorageBand,
    model::kAsleepBand,  kLateChannel,        model::kOverheadBand};

Bins::Cell cell_of(const Shares& shares, float overhead) {
  Bins::Cell cell{};
  std::ranges::copy(banded(shares, overhead), cell.begin());
  return cell;
}

}  // namespace

int shift_for(int64_t time_ns, int64_t bins) {
  int shift = 0;
  while ((time_ns - 1) >> shift >= bins) ++shift;
  return shift;
}

Bins::Bins(int shift, int64_t from_ns, int64_t to_ns)
    : shift_(shift),
      first_(std::max<int64_t>(from_ns, 0) >> shift),
      cells_(std::max<int64_t>(((to_ns - 1) >> shift) + 1 - first_, 0)) {}

void Bins::spread(int64_t from_ns, int64_t to_ns, const Cell& rates, double weight) {
  const double per_ns = weight / static_cast<double>(int64_t{1} << shift_);
  for (int64_t bin = from_ns >> shift_; from_ns < to_ns; ++bin) {
    const int64_t edge_ns = std::min((bin + 1) << shift_, to_ns);
    const double share = static_cast<double>(edge_ns - from_ns) * per_ns;
    // By way of a copy, which cannot overlap `rates`, so that the compiler uses vectors.
    Cell cell = cells_[bin - first_];
    for (size_t channel = 0; channel < kChannelCount; ++channel)
      cell[channel] += share * rates[channel];
    cells_[bin - first_] = cell;
    from_ns = edge_ns;
  }
}

void Bins::add_stretches(std::span<const Stretch> stretches) {
  each_stretch(stretches, start_ns(), end_ns(),
               [&](int64_t from_ns, int64_t to_ns, const Mixes& mixes) {
                 spread(from_ns, to_ns, cell_of(mixes.outside, mixes.overhead), 1);
               });
}

void Bins::add_calls(std::span<const Stretch> stretches, std::span<const Call> calls) {
  Cell moving{};
  Cell waiting{};
  const auto enter = [&](const Mixes& mixes) {
    moving = waiting = cell_of(mixes.inside, mixes.overhead);
    std::swap(waiting[model::kMpiBand], waiting[kLateChannel]);
    const Cell outside = cell_of(mixes.outside, mixes.overhead);
    for (size_t channel = 0; channel < kChannelCount; ++channel) {
      moving[channel] -= outside[channel];
      waiting[channel] -= outside[channel];
    }
  };
  each_call_part(stretches, calls, start_ns(), end_ns(), enter, [&](const CallPart& part) {
    spread(part.from_ns, part.to_ns, part.is_late ? waiting : moving, part.density);
  });
}

void Bins::add(const Bins& other) {
  const int finer = shift_ - other.shift_;
  const double weight = std::ldexp(1.0, -finer);
  for (int64_t bin = other.first_; bin < other.end_bin(); ++bin) {
    const int64_t own = bin >> finer;
    if (own < first_ || own >= end_bin()) continue;
    Cell cell = other.cells_[bin - other.first_];
    for (size_t channel = 0; channel < kChannelCount; ++channel)
      cell[channel] = cells_[own - first_][channel] + weight * cell[channel];
    cells_[own - first_] = cell;
  }
}

double Bins::at(int64_t bin, size_t channel) const {
  // Calls take away from what the stretches added, and rounding can leave less than nothing.
  return bin >= first_ && bin < end_bin() ? std::max(cells_[bin - first_][channel], 0.0) : 0;
}

std::string Bins::pack(int64_t tile_index) const {
  const int64_t first = TileId{shift_, tile_index}.first_bin();
  Packer out;
  for (const size_t channel : kStoredOrder) {
    for (int64_t bin = first; bin < first + kTileBins; ++bin)
      out.put(std::llrint(at(bin, channel) * kOneThread));
  }
  return out.finish();
}

Bins Bins::unpack(std::string_view blob, TileId tile) {
  Bins bins(tile);
  Unpacker in(blob);
  for (const size_t channel : kStoredOrder) {
    if (channel == model::kOverheadBand && in.is_at_end()) break;
    for (Cell& cell : bins.cells_) cell[channel] = static_cast<double>(in.take()) / kOneThread;
  }
  return bins;
}

}  // namespace perfwrap::timeline
