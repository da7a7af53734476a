// The entries of a call tree that are no functions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "schemas/spool.h"

namespace perfwrap {

enum class CallMarker : uint8_t {
  None,
  Cut,
  Kernel,
  Mpi,
  Queued,
  NotSampled,
  Rare,
  PageFault,
  Spin,
  Lock,
  SharedLine,
  Collector,
  Formatting,
  Poll
};

// In report.db. Those that the agent records are the names of modules in the spool.
inline constexpr std::array<std::string_view, 14> kCallMarkerNames = {"",
                                                                      spool::kCutFrame,
                                                                      spool::kKernelFrame,
                                                                      spool::kMpiFrame,
                                                                      "[queued for a CPU]",
                                                                      "[not sampled]",
                                                                      "[rare calls]",
                                                                      spool::kPageFaultFrame,
                                                                      spool::kSpinFrame,
                                                                      spool::kLockFrame,
                                                                      spool::kSharedLineFrame,
                                                                      spool::kCollectorFrame,
                                                                      spool::kFormattingFrame,
                                                                      spool::kPollFrame};

}  // namespace perfwrap
