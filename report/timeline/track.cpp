#include "report/timeline/track.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "report/timeline/packing.h"

namespace perfwrap::timeline {
namespace {

// The agent reads these quantities a few times a second at most.
constexpr int64_t kShortestSlotNs = 20 * kMillisecond, kMostSlots = 1024;
constexpr int kDroppedBits = 10;

}  // namespace

Track::Track(int64_t wall_ns)
    : slots_(static_cast<int>(std::clamp<int64_t>(wall_ns / kShortestSlotNs, 1, kMostSlots))),
      slot_ns_(static_cast<double>(std::max<int64_t>(wall_ns, 1)) / slots_) {}

void Track::reach(int first, int end) {
  if (values_.empty()) first_ = first;
  if (first < first_) values_.insert(values_.begin(), std::exchange(first_, first) - first, 0);
  if (end > this->end()) values_.resize(end - first_);
}

void Track::add(int64_t from_ns, int64_t to_ns, double value) {
  const double from = std::clamp<double>(static_cast<double>(from_ns) / slot_ns_, 0, slots_);
  const double to = std::clamp<double>(static_cast<double>(to_ns) / slot_ns_, 0, slots_);
  if (from >= to) return;
  reach(static_cast<int>(from), static_cast<int>(std::ceil(to)));
  for (int slot = static_cast<int>(from); slot < to; ++slot) {
    values_[slot - first_] +=
        static_cast<float>(value * (std::min<double>(slot + 1, to) - std::max<double>(slot, from)));
  }
}

void Track::add(const Track& other) {
  if (other.values_.empty()) return;
  reach(other.first(), other.end());
  for (int slot = other.first(); slot < other.end(); ++slot)
    values_[slot - first_] += other.at(slot);
}

std::string Track::pack() const {
  Packer out;
  out.put(first_);
  out.put(values_.size());
  int64_t last = 0;
  for (const float value : values_) {
    const int64_t bits =
        (std::bit_cast<uint32_t>(std::max(value, 0.0F)) + (1 << (kDroppedBits - 1))) >>
        kDroppedBits;
    out.put_signed(bits - std::exchange(last, bits));
  }
  return out.finish();
}

Track Track::unpack(std::string_view blob, int64_t wall_ns) {
  Track track(wall_ns);
  Unpacker in(blob);
  track.first_ = static_cast<int>(in.take(track.slots_));
  track.values_.resize(in.take(track.slots_ - track.first_));
  int64_t bits = 0;
  for (float& value : track.values_) {
    bits = in.take_step(bits);
    value = std::bit_cast<float>(static_cast<uint32_t>(bits) << kDroppedBits);
    if (!(value >= 0 && std::isfinite(value))) value = 0;
  }
  return track;
}

}  // namespace perfwrap::timeline
