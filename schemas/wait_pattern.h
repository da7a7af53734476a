// Why an MPI call waited, by the names that Scalasca and the APART project have made common.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap {

enum class WaitPattern : uint8_t {
  LateSender,
  LateReceiver,
  AtBarrier,
  AtNToN,
  LateBroadcast,
  EarlyReduce,
  EarlyScan
};

// As report.db has them.
inline constexpr std::array<std::string_view, 7> kWaitPatternNames = {
    "late sender",    "late receiver", "wait at barrier", "wait at N-to-N",
    "late broadcast", "early reduce",  "early scan"};
inline constexpr std::array<std::string_view, kWaitPatternNames.size()> kWaitPatternMeanings = {
    "a receive waits for its message to be sent",
    "a send waits for its receiver to come",
    "all wait for the last to come",
    "all need data from the last to come",
    "the others wait for the root",
    "the root waits for the others",
    "a rank waits for those before it"};

}  // namespace perfwrap
