#include "preload/shim/wait_recorder.h"

#include <algorithm>
#include <utility>

#include "preload/shim/seccomp.h"

namespace perfwrap::shim {

PW_THREAD_LOCAL Waiter waiter;

namespace {

// Reading the CPU clock takes about half a microsecond, so it is done no more often than this.
constexpr uint64_t kBetweenReadingsUs = 160;
constexpr uint64_t kTryUs = 400;
constexpr uint64_t kRepeatedPollUs = 8;
// That is little of a burst.
constexpr uint64_t kSlowWriteUs = 8000;

void add_gil_held(const waits::Log& log, uint64_t now) {
  const uint64_t since = std::max(waiter.gil_held_since, log.opened.load());
  if (waiter.gil_held_since != 0 && now > since) waiter.gil_held += now - since;
}

// An event loop that leaves a ready descriptor alone spins, and would use up a burst at once.
bool repeats_poll(Call call, uint64_t now) {
  const uint64_t before = std::exchange(waiter.polled_at, call == Call::Poll ? now : 0);
  return call == Call::Poll && now - before < mpi::ticks_of_about(kRepeatedPollUs);
}

// Returns the position plus 1, or 0 if the ring is full.
uint64_t claim_event(waits::Log& log, uint64_t now) {
  uint64_t position = log.claimed.load(std::memory_order_relaxed);
  do {
    uint64_t open = 0;
    if (position >= log.granted + waits::kMostUnread) log.closed.compare_exchange_strong(open, now);
    // Signed, because the agent may have read past `position` since that was loaded.
    if (static_cast<int64_t>(position - log.read) >= int64_t{waits::kRingEvents}) return 0;
  } while (!log.claimed.compare_exchange_weak(position, position + 1));
  return position + 1;
}

}  // namespace

void use_wait_log(waits::Log& log) {
  joined_log = &log;
}

void pause_wait_log() {
  ++log_pauses;
}

void resume_wait_log() {
  --log_pauses;
}

uint32_t claim_wait_slot(waits::Log& log) {
  const uint32_t first = log.slots_claimed.fetch_add(1);
  for (uint32_t tried = 0; tried < waits::kSlots; ++tried) {
    const uint32_t slot = (first + tried) % waits::kSlots;
    if (slot != 0 && !log.is_taken[slot] && !log.is_taken[slot].exchange(true)) return slot;
  }
  ++log.slots_refused;
  return 0;
}

void start_noting_waits(uint32_t slot) {
  waiter = {.slot = static_cast<uint16_t>(slot)};
}

void note_miss(uint64_t channel) {
  waiter.has_missed = true;
  waiter.missed_channel = channel;
  if (open_log() != nullptr) waiter.missed_at = mpi::read_ticks();
}

void note_now(Call call, uint64_t channel, uint32_t amount) {
  if (notes_waits()) TimedCall().end(call, channel, amount);
}

void TimedCall::read_clocks() {
  is_timed_ = true;
  start_ = mpi::read_ticks();
  if (start_ - waiter.clock_read_at < mpi::ticks_of_about(kBetweenReadingsUs)) {
    cpu_ns_ = waiter.unused_cpu_ns;
    return;
  }
  if (const Permit permit; permit) cpu_ns_ = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  waiter.unused_cpu_ns = cpu_ns_;
  // The kernel may have given the CPU to another thread on the way back.
  waiter.clock_read_at = start_ = mpi::read_ticks();
}

void TimedCall::add_event(waits::Log& log, Call call, uint64_t channel, uint32_t amount) const {
  // An Unlock takes no time, even where it can be noted only after the call.
  const uint64_t start = is_timed_ ? start_ : log.opened.load();
  const uint64_t now = call == Call::Unlock ? start : mpi::read_ticks();
  // One that has worked since the miss, as after a look at a flag, does not sleep because of it.
  if (call == Call::Retry && is_timed_ && start - waiter.missed_at > mpi::ticks_of_about(kTryUs))
    call = Call::Sleep;
  if (call == Call::Retry && waiter.missed_channel == waits::kAnyFileLock)
    channel = waits::kAnyFileLock;
  if (call == Call::Write)
    waiter.quick_writes =
        now - start < mpi::ticks_of_about(kSlowWriteUs) ? waiter.quick_writes + 1 : INT32_MIN;
  if (repeats_poll(call, now)) {
    ++waiter.polls_left_out;
    return;
  }
  if (call == Call::Poll) amount = std::exchange(waiter.polls_left_out, 0);
  const uint64_t stamp = claim_event(log, now);
  if (stamp == 0) return;
  add_gil_held(log, start);
  if (waiter.gil_held_since != 0) waiter.gil_held_since = now;
  waits::Event& event = log.ring[(stamp - 1) % waits::kRingEvents];
  event.amount = amount;
  event.start = start;
  event.end = now;
  event.channel = channel;
  event.cpu_ns = cpu_ns_;
  waiter.unused_cpu_ns = 0;
  event.gil_held = std::exchange(waiter.gil_held, 0);
  event.gil_waited = std::exchange(waiter.gil_waited, 0);
  event.gil_takes = std::exchange(waiter.gil_takes, 0);
  event.slot = waiter.slot;
  event.call = call;
  event.stamp.store(static_cast<uint32_t>(stamp), std::memory_order_release);
}

void note_gil_wait() {
  if (waiter.gil_wanted_since == 0 && open_log() != nullptr)
    waiter.gil_wanted_since = mpi::read_ticks();
}

void note_gil_taken() {
  const uint64_t wanted_since = std::exchange(waiter.gil_wanted_since, 0);
  if (open_log() == nullptr) {
    waiter.gil_held_since = 1;  // since before any burst
    return;
  }
  waiter.gil_held_since = mpi::read_ticks();
  if (wanted_since != 0) waiter.gil_waited += waiter.gil_held_since - wanted_since;
  if (waiter.gil_takes < UINT16_MAX) ++waiter.gil_takes;
}

void note_gil_dropped() {
  if (const waits::Log* log = open_log()) {
    // It had the GIL when that was first fought over, and nobody saw it take it.
    if (!waiter.has_gil_dropped && waiter.gil_held_since == 0)
      waiter.gil_held_since = waiter.clock_read_at;
    add_gil_held(*log, mpi::read_ticks());
  }
  waiter.has_gil_dropped = true;
  waiter.gil_held_since = 0;
}

}  // namespace perfwrap::shim
