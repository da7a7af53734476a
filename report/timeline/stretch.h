// A thread's ledger at the resolution of its samples.
//
//   stretches = count, then for each: start minus the previous end, length, cpu + 1, a bit for each
//               share that is not 0, and those shares: the states in order, then in_calls,
//               in_waits and overhead
//
// Times are zigzag nanoseconds, and shares are in units of 2^-20.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/timeline/bands.h"

namespace perfwrap::timeline {

using Shares = std::array<float, model::kStateCount>;

// From one sample to the next. Within it only MPI calls have times of their own.
struct Stretch {
  int64_t start_ns = 0, end_ns = 0;
  Shares shares{};     // of its length
  float in_calls = 0;  // the share that MPI calls cover
  float in_waits = 0;  // and that in which they waited for a late rank
  float overhead = 0;  // of its share in the working band
  int cpu = -1;        // where the thread was found at its end

  [[nodiscard]] float on_cpu() const;
  [[nodiscard]] float queued() const;
  // The part of shares[kInMpi] that waited for a late rank.
  [[nodiscard]] float late() const;
};
using Stretches = std::vector<Stretch>;  // in order, and apart

// What the thread did during its calls, and between them. Weighted by their times, the two give
// the stretch's shares.
struct Mixes {
  Shares inside{}, outside{};
  float overhead = 0;  // as in the stretch
};
// By band.
std::array<double, model::kBandCount> banded(const Shares& shares, float overhead);
Mixes mixes_of(const Stretch& stretch);

// Those that reach into the range.
std::span<const Stretch> stretches_in(std::span<const Stretch> all, int64_t from_ns, int64_t to_ns);

std::string pack_stretches(const Stretches& stretches);
// Throws Error if the blob is damaged.
Stretches unpack_stretches(std::string_view blob);

}  // namespace perfwrap::timeline
