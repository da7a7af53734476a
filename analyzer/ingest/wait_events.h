// The waits and wake-ups that the shim has timed, and the bursts in which it did.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "schemas/spool.h"
#include "schemas/wait_calls.h"

namespace perfwrap {

struct TimeSpan {
  int64_t start_ns = 0, end_ns = 0;

  [[nodiscard]] int64_t length_ns() const { return end_ns - start_ns; }
};

struct WaitEvent : TimeSpan {
  uint64_t channel = 0;
  int64_t cpu_ns = -1;  // the thread's CPU clock at the start, if it was read
  int32_t amount = 0;   // negative if uncounted
  // Since the thread's event before.
  int32_t gil_held_us = 0, gil_waited_us = 0;
  uint16_t gil_takes = 0;
  waits::Call call = waits::Call::Sleep;
};

struct CallCounts {
  int64_t time_ns = 0;
  std::array<int64_t, waits::kCountedClasses> calls{};
};

struct ThreadWaits {
  std::vector<CallCounts> counts;  // so far, of the threads that live long enough to be read
  std::vector<WaitEvent> events;   // in order, and never overlapping
  bool is_recorded = false;
  int64_t waits = 0, wakes = 0;  // of all its calls
};

namespace ingest {

// One spool file's.
struct WaitLog {
  std::map<int64_t, TimeSpan> bursts;  // by period
  std::map<int64_t, uint64_t> channels;
  size_t all_events = 0;

  void add(const spool::Waits& record, ThreadWaits& thread);
  // Gives up whole bursts until no more than `most` events are left, and the same ones in every
  // file. `threads` are all that have events.
  void thin(size_t most, const std::vector<ThreadWaits*>& threads);
};

void append_waits(ThreadWaits& row, const ThreadWaits& life);

}  // namespace ingest
}  // namespace perfwrap
