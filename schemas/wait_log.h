// The wait log: the part of the journal in which all threads of a node note their waits and
// wake-ups. Calls are always counted, and are timed while a burst is open. A burst closes when it
// has used what the agent granted, which also bounds the traffic on the ring's one shared counter.
//
// All zeros is an open burst, so that nothing is lost while the agent starts. Writing is
// async-signal-safe and never waits. Times are ticks of the cycle counter.
#pragma once

#include <array>
#include <atomic>

#include "schemas/wait_calls.h"

namespace perfwrap::waits {

struct alignas(64) Event {
  std::atomic<uint32_t> stamp;  // its position in the log plus 1, stored last
  uint32_t amount;
  uint64_t start, end, channel;
  uint64_t cpu_ns;                // of the thread, at the start. 0 if it was not read
  uint64_t gil_held, gil_waited;  // since the thread's last event
  uint16_t gil_takes;             // likewise
  uint16_t slot;
  Call call;
};
static_assert(sizeof(Event) == 64);

// One thread's calls, by their class. It is their only writer.
struct alignas(64) Counts : std::array<std::atomic<uint64_t>, kCountedClasses> {};
static_assert(sizeof(Counts) == 64);

inline constexpr uint64_t kRingEvents = 16384;
// The rest of the ring is for the waits that are still under way when a burst closes.
inline constexpr uint64_t kMostUnread = kRingEvents / 4 * 3;
inline constexpr uint32_t kSlots = 2048;

struct Log {
  alignas(64) std::atomic<uint64_t> claimed;
  alignas(64) std::atomic<uint64_t> read;
  std::atomic<int64_t> granted;  // a burst closes once `claimed` is kMostUnread beyond this
  std::atomic<uint64_t> opened;  // when the latest burst began
  std::atomic<uint64_t> closed;  // when it ended, or 0
  alignas(64) std::atomic<uint32_t> slots_claimed, slots_refused;
  // A thread takes a slot, and the agent frees it. Slot 0 is none.
  std::array<std::atomic<bool>, kSlots> is_taken;
  // By the hash of their address: the condition variables on which several processes wait.
  std::array<std::atomic<uintptr_t>, 64> shared_conditions;
  // By the hash of a socket's inode: that inode, and the other one of its socketpair.
  std::array<std::atomic<uint64_t>, 4096> socket_pairs;
  std::array<Counts, kSlots> counts;
  std::array<Event, kRingEvents> ring;
};

}  // namespace perfwrap::waits
