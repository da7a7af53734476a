// Notes a thread's waits and wake-ups in the wait log (schemas/wait_log.h).
//
// All of it is async-signal-safe, keeps errno, and holds nothing while the wrapped call runs, so a
// thread may be cancelled or jump out of it. Outside a burst a call costs a count. Inside, it takes
// a place in the ring, and reads the thread's CPU clock if it has not done so lately.
#pragma once

#include <utility>

#include "preload/shim/mpi_threads.h"
#include "preload/shim/system.h"
#include "schemas/mpi_segment.h"
#include "schemas/wait_log.h"

namespace perfwrap::shim {

using waits::Call;
using waits::Medium;

inline constinit std::atomic<waits::Log*> joined_log;
inline constinit std::atomic<int32_t> log_pauses;

// Null if this process notes nothing.
inline waits::Log* wait_log() {
  return log_pauses == 0 ? joined_log.load(std::memory_order_relaxed) : nullptr;
}

// Whether a burst is under way.
inline bool is_open(const waits::Log& log) {
  return log.closed.load(std::memory_order_relaxed) == 0;
}

// Null outside a burst.
inline const waits::Log* open_log() {
  const waits::Log* log = wait_log();
  return log != nullptr && is_open(*log) ? log : nullptr;
}

struct Waiter {
  uint16_t slot, gil_takes;
  int32_t quick_writes;  // of those that were timed. Far below 0 after a slow one
  bool has_missed, has_gil_dropped;
  uint32_t polls_left_out;
  uint64_t missed_at, missed_channel, clock_read_at, polled_at;
  uint64_t loop_channel;   // of the epoll in which it last waited
  uint64_t unused_cpu_ns;  // that reading, if no event has it: Python tries a lock before it waits
  uint64_t gil_held, gil_waited, gil_held_since, gil_wanted_since;
};
extern PW_THREAD_LOCAL Waiter waiter;

// As the process joins.
void use_wait_log(waits::Log& log);
// During a pause wait_log() is null, so that no wrapper in the process reads the cycle counter or
// thread-local data. Pauses may overlap, and one that is not resumed lasts until exec.
void pause_wait_log();
void resume_wait_log();

// A slot for a new thread or process, or 0. It uses no thread-local data.
uint32_t claim_wait_slot(waits::Log& log);
// The same in the log of this process, if it has one.
inline uint32_t claim_wait_slot() {
  waits::Log* log = wait_log();
  return log != nullptr ? claim_wait_slot(*log) : 0;
}
// The calling thread is new, or is all that is left after a fork.
void start_noting_waits(uint32_t slot);

// Whether the calling thread notes its calls now. Inside MPI it does not: those are matched.
inline bool notes_waits() {
  return wait_log() != nullptr && is_glibc_thread() && waiter.slot != 0 &&
         thread_state.outer_frame == nullptr;
}
// The thread has asked for something, without waiting, that was not there.
void note_miss(uint64_t channel = 0);
// Python also tries a lock only to see whether it holds it. If it then lets it go, that was no
// miss.
inline void withdraw_miss(uint64_t semaphore) {
  if (waiter.missed_channel == semaphore) waiter.has_missed = false;
}
// For a call that never waits. It comes before the call, which may hand the CPU to another thread.
void note_now(Call call, uint64_t channel, uint32_t amount = 0);

// The calling thread is the only writer of its counts.
[[gnu::always_inline]] inline void count_call(waits::Counts& counts, Call call) {
  if (class_of(call) == waits::Counted::Count) return;
  std::atomic<uint64_t>& calls = counts[static_cast<size_t>(class_of(call))];
  calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

// A call between bursts may last into the next one, so its wrapper must see it end. But coming back
// from the kernel through one more frame costs 20 ns, which a thread is spared whose writes have
// always been quick. Returns whether that is so, and has then counted this one.
[[gnu::always_inline]] inline bool only_count_write() {
  constexpr int32_t kTellingWrites = 1000;
  waits::Log* log = wait_log();
  if (log == nullptr || is_open(*log) || !notes_waits() || waiter.quick_writes < kTellingWrites)
    return false;
  count_call(log->counts[waiter.slot], Call::Write);
  waiter.has_missed = false;
  return true;
}

// A call that may wait. It needs notes_waits(). All that it does outside a burst is inline.
class TimedCall {
 public:
  [[gnu::always_inline]] TimedCall() : slot_(waiter.slot) {
    const waits::Log* log = wait_log();
    if (log == nullptr) return;
    // Between bursts the end of the last stands in, and saves reading the counter.
    start_ = log->closed.load(std::memory_order_relaxed);
    if (start_ == 0) read_clocks();
  }

  [[gnu::always_inline]] void end(Call call, uint64_t channel = 0, uint32_t amount = 0) const {
    waits::Log* log = wait_log();
    // If a signal handler has forked during the call, the child has another slot.
    if (log == nullptr || slot_ == 0 || waiter.slot != slot_) return;
    count_call(log->counts[slot_], call);
    if (call != Call::Post && call != Call::Unlock && std::exchange(waiter.has_missed, false) &&
        call == Call::Sleep)
      call = Call::Retry;
    if (is_open(*log) || start_ < log->closed) add_event(*log, call, channel, amount);
  }

 private:
  void read_clocks();
  void add_event(waits::Log& log, Call call, uint64_t channel, uint32_t amount) const;

  uint64_t cpu_ns_ = 0, start_ = 0;
  uint16_t slot_ = 0;
  bool is_timed_ = false;
};

// Python's GIL changes hands too often for events of its own. The next event has the sums.
void note_gil_wait();
void note_gil_taken();
void note_gil_dropped();

inline uint64_t channel_at(const void* object, bool is_shared) {
  return waits::make_channel(is_shared ? Medium::SharedMemory : Medium::Memory,
                             reinterpret_cast<uintptr_t>(object));
}

}  // namespace perfwrap::shim
