#include "report/timeline/stretch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cpu_set.h"
#include "report/timeline/packing.h"

namespace perfwrap::timeline {
namespace {

constexpr int64_t kWholeShare = 1 << 20, kMostStretches = 1 << 16;

float sum_of(const Shares& shares, size_t first, size_t end) {
  return std::accumulate(shares.begin() + first, shares.begin() + end, 0.0F);
}

constexpr size_t kPackedShares = model::kStateCount + 3;

template <class Own>
auto& packed_share(Own& stretch, size_t index) {
  return index < model::kStateCount        ? stretch.shares[index]
         : index == model::kStateCount     ? stretch.in_calls
         : index == model::kStateCount + 1 ? stretch.in_waits
                                           : stretch.overhead;
}

}  // namespace

float Stretch::on_cpu() const {
  return sum_of(shares, model::kWorking, model::kThrottled);
}

float Stretch::queued() const {
  return sum_of(shares, model::kThrottled, model::kOnWorker);
}

float Stretch::late() const {
  return in_waits > 0 ? in_waits * mixes_of(*this).inside[model::kInMpi] : 0;
}

std::array<double, model::kBandCount> banded(const Shares& shares, float overhead) {
  std::array<double, model::kBandCount> bands{};
  for (size_t state = 0; state < shares.size(); ++state)
    bands[model::kBandOf[state]] += shares[state];
  bands[model::kOverheadBand] = overhead * bands[model::kWorkingBand];
  bands[model::kWorkingBand] -= bands[model::kOverheadBand];
  return bands;
}

Mixes mixes_of(const Stretch& stretch) {
  Mixes mixes{{}, stretch.shares, stretch.overhead};
  if (stretch.in_calls <= 0) return mixes;
  // The calls hold the CPU time inside MPI, then time off the CPU, and last whatever else must fit.
  float room = stretch.in_calls;
  for (const auto& [first, end] : {std::pair{model::kInMpi, model::kSpinning},
                                   {model::kThrottled, model::kStateCount},
                                   {model::kWorking, model::kThrottled}}) {
    const float there = sum_of(mixes.outside, first, end);
    if (there <= 0 || room <= 0) continue;
    const float taken = std::min(room / there, 1.0F);
    for (size_t state = first; state < end; ++state) {
      mixes.inside[state] += taken * mixes.outside[state];
      mixes.outside[state] *= 1 - taken;
    }
    room -= taken * there;
  }
  for (float& share : mixes.inside) share /= stretch.in_calls;
  // With nothing between the calls, the division would only blow up the rounding.
  constexpr float kLeastBetween = 1e-5F;
  if (1 - stretch.in_calls < kLeastBetween) return {mixes.inside, mixes.inside, stretch.overhead};
  for (float& share : mixes.outside) share /= 1 - stretch.in_calls;
  return mixes;
}

std::span<const Stretch> stretches_in(std::span<const Stretch> all, int64_t from_ns,
                                      int64_t to_ns) {
  const auto first = std::partition_point(
      all.begin(), all.end(), [&](const Stretch& each) { return each.end_ns <= from_ns; });
  return {first, std::partition_point(first, all.end(),
                                      [&](const Stretch& each) { return each.start_ns < to_ns; })};
}

std::string pack_stretches(const Stretches& stretches) {
  Packer out;
  out.put(stretches.size());
  int64_t last_end_ns = 0;
  for (const Stretch& stretch : stretches) {
    out.put_signed(stretch.start_ns - last_end_ns);
    out.put_signed(stretch.end_ns - stretch.start_ns);
    last_end_ns = stretch.end_ns;
    out.put(stretch.cpu + 1);
    std::array<int64_t, kPackedShares> units{};
    uint64_t present = 0;
    for (size_t i = 0; i < units.size(); ++i) {
      const float share = packed_share(stretch, i);
      units[i] = std::clamp<int64_t>(std::lrint(share * kWholeShare), 0, kWholeShare);
      if (units[i] != 0) present |= uint64_t{1} << i;
    }
    out.put(present);
    for (const int64_t each : units) {
      if (each != 0) out.put(each);
    }
  }
  return out.finish();
}

Stretches unpack_stretches(std::string_view blob) {
  Unpacker in(blob);
  Stretches stretches(in.take(kMostStretches));
  int64_t last_end_ns = 0;
  for (Stretch& stretch : stretches) {
    stretch.start_ns = in.take_step(last_end_ns);
    if (&stretch != stretches.data()) stretch.start_ns = std::max(stretch.start_ns, last_end_ns);
    last_end_ns = stretch.end_ns = std::max(in.take_step(stretch.start_ns), stretch.start_ns);
    stretch.cpu = static_cast<int>(in.take(CpuSet::kMaxCpus)) - 1;
    const int64_t present = in.take();
    for (size_t i = 0; i < kPackedShares; ++i) {
      if ((present >> i & 1) == 0) continue;
      packed_share(stretch, i) = static_cast<float>(in.take(kWholeShare)) / kWholeShare;
    }
  }
  return stretches;
}

}  // namespace perfwrap::timeline
