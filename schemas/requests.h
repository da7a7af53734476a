// RUN/requests: what the job's owner asks of the agents while it runs. They read it whenever they
// have written, and obey it only if it is the owner's alone.
//
//   file  = beat "\n" [order]
//   order = number " " state " " beat "\n" (host " " cpus " " cpus "\n")... "end\n"
//
// Clocks differ between nodes, so a beat is any number that keeps changing while its writer lives.
// The first has a fixed width, so that watch and rebind can each write their part.
#pragma once

#include <optional>

#include "base/clock.h"
#include "base/cpu_set.h"
#include "base/file.h"

namespace perfwrap::requests {

inline constexpr const char* kFile = "requests";
// After so long without a beat, the agents sample as usual again, and take a trial back.
inline constexpr int64_t kLeaseNs = 8 * kSecond;
// In a spool::Mask.
inline constexpr const char* kCall = "perfwrap rebind";

enum class State : uint8_t { Undone, Tried, Kept };

// Each thread on that host which has the first mask gets the second.
struct MaskChange {
  std::string host;
  CpuSet from, to;
};

struct Order {
  int64_t number = 0;
  State state = State::Undone;
  int64_t beat = 0;
  std::vector<MaskChange> changes;
};

struct Requests {
  int64_t watchers_beat = 0;
  std::optional<Order> order;  // nothing too while it is half written
};

// Not open if it is missing, or if anyone but this user could have written it.
File open(const std::string& run_folder, int flags);
Requests read(const File& file);
bool write_beat(const File& file);
bool write(const File& file, const Order& order);

}  // namespace perfwrap::requests
