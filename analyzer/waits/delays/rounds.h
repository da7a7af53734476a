// Judges one instant: given who was at work, what were the waiting members waiting for?
#pragma once

#include "analyzer/waits/delays/own_delays.h"

namespace perfwrap::model {

// Seconds of waiting, summed over members, as the rounds saw them.
struct Tally {
  std::array<double, kDelayCount> by_cause{};
  // The part of kForPeer during which a feeder was asleep, and so may have been what they waited
  // for.
  double beside_sleeper_s = 0;

  [[nodiscard]] double total_s() const;
  void add(const Tally& other);
};

struct RoundTallies {
  std::map<int, Tally> windows;
  std::map<int, std::vector<double>> waiting_share;  // by window and member
  double for_sleeper_s = 0;                          // the part of kForFeeder in which it slept
};

// Also notes in the team who was at work.
RoundTallies tally_rounds(TeamWindows& part, const OwnDelays& own);

}  // namespace perfwrap::model
