// The ledger's states, joined into the few that a picture can tell apart.
#pragma once

#include <algorithm>

#include "schemas/account.h"

namespace perfwrap::model {

enum Band : uint8_t {
  kWorkingBand,
  kMpiBand,
  kSpinningBand,
  kQueuedBand,
  kWaitingBand,
  kStorageBand,
  kAsleepBand,
  kOverheadBand,  // of no state: it is taken from the working band
  kBandCount
};

inline constexpr std::array<const char*, kBandCount> kBandMeanings = {
    "working",
    "inside MPI",
    "spinning",
    "queued for a CPU",
    "waiting for a worker or a lock",
    "waiting for storage",
    "asleep, or blocked otherwise",
    "overhead, such as locks or allocating"};

inline constexpr std::array<Band, kStateCount> kBandOf = {
    kWorkingBand, kMpiBand,     kSpinningBand, kWorkingBand, kQueuedBand,
    kQueuedBand,  kQueuedBand,  kQueuedBand,   kWaitingBand, kWaitingBand,
    kWaitingBand, kStorageBand, kAsleepBand,   kAsleepBand};

inline double seconds_in(const Account& account, size_t band) {
  if (band == kOverheadBand) return account.overhead_s;
  double total_s = band == kWorkingBand ? -account.overhead_s : 0;
  for (size_t state = 0; state < kStateCount; ++state)
    total_s += kBandOf[state] == band ? account.in[state] : 0;
  return std::max(total_s, 0.0);
}

}  // namespace perfwrap::model
