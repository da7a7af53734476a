// An MPI segment: one file in tmpfs for each thread that calls MPI, a Header and then a ring of
// Events. Short threads use one in turn. The thread is the only writer of everything but `tail`;
// the agent is the only reader. The file outlives the thread, so every finished call survives
// SIGKILL. Times are ticks of the cycle counter.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

namespace perfwrap::mpi {

inline uint64_t read_ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
#endif
}

// Right within a half, at no cost. Arm's counter may run at anything from 25 MHz to 1 GHz, and says
// which. That of x86-64 runs at 2 to 4 GHz.
inline uint64_t ticks_of_about(uint64_t microseconds) {
#if defined(__x86_64__)
  return microseconds * 2500;
#elif defined(__aarch64__)
  uint64_t hertz = 0;
  asm("mrs %0, cntfrq_el0" : "=r"(hertz));
  return microseconds * hertz / 1'000'000;
#else
  return microseconds * 1000;
#endif
}

// A value with one writer, which therefore needs no locked instruction.
template <class T>
class Published {
 public:
  [[nodiscard, gnu::always_inline]] T get() const { return value_.load(std::memory_order_acquire); }
  [[gnu::always_inline]] void set(T value) { value_.store(value, std::memory_order_release); }
  // These two are for the writer.
  [[nodiscard, gnu::always_inline]] T own() const { return value_.load(std::memory_order_relaxed); }
  [[gnu::always_inline]] void add(T amount) { set(own() + amount); }

 private:
  std::atomic<T> value_;
};

inline constexpr int32_t kNoPeer = -1;  // also MPI_PROC_NULL
inline constexpr int32_t kAnyPeer = -2;

// Libraries buffer a smaller message at once, so its sender does not wait for the receiver.
inline constexpr uint64_t kLeastAwaitedBytes = 4096;

enum class EventKind : uint8_t {
  Call,  // a collective's tag is its sequence number on the communicator
  // `bytes` calls between start and start + ticks; peer and tag hold their ticks in MPI. With a
  // `site`, which is that of the first, all were polls that found nothing, so no message is hidden.
  Fold,
  Sent,      // a persistent send that the next Call started
  Received,  // a receive that the next Call completed; `site` is where it was posted
  // Of a communicator: `bytes` world ranks from `peer` on, `tag` apart. `ticks` is its size, and
  // `start` its handle.
  Members,
  // A large send or a collective that the next Call completed; `site` is where it was started.
  Finished,
};

struct Event {
  uint64_t start;
  uint64_t ticks_site_kind;  // 48, 13 and 3 bits
  uint64_t bytes_comm;       // 40 and 24 bits
  int32_t peer, tag;

  static constexpr uint64_t kMaxTicks = (1ULL << 48) - 1, kMaxBytes = (1ULL << 40) - 1;
  static constexpr Event make(EventKind kind, uint64_t start, uint64_t ticks, uint64_t site,
                              uint64_t bytes, uint64_t comm, int32_t peer, int32_t tag) {
    return {start, (ticks < kMaxTicks ? ticks : kMaxTicks) << 16 | site << 3 | uint64_t(kind),
            (bytes < kMaxBytes ? bytes : kMaxBytes) << 24 | (comm & 0xffffff), peer, tag};
  }
  static constexpr Event fold(uint64_t start, uint64_t end, uint64_t calls, uint64_t ticks,
                              uint64_t poll_site = 0) {
    return make(EventKind::Fold, start, end > start ? end - start : 0, poll_site, calls, 0,
                static_cast<int32_t>(ticks >> 32), static_cast<int32_t>(ticks));
  }
  [[nodiscard]] EventKind kind() const { return static_cast<EventKind>(ticks_site_kind & 7); }
  [[nodiscard]] uint32_t site() const { return (ticks_site_kind >> 3) & 0x1fff; }
  [[nodiscard]] uint64_t ticks() const { return ticks_site_kind >> 16; }
  [[nodiscard]] uint64_t bytes() const { return bytes_comm >> 24; }
  [[nodiscard]] uint32_t comm() const { return bytes_comm & 0xffffff; }
  [[nodiscard]] bool is_polls() const { return kind() == EventKind::Fold && site() != 0; }
  [[nodiscard]] uint64_t folded_ticks() const {
    return uint64_t{static_cast<uint32_t>(peer)} << 32 | static_cast<uint32_t>(tag);
  }
};
static_assert(sizeof(Event) == 32);

// One function called from one place. These totals are exact, whatever the ring had to fold,
// but for the time of quick polls, which comes from a sample.
struct alignas(64) Site {
  uint64_t key;     // return address and function
  uint64_t offset;  // of the return address in its module
  uint16_t function;
  int16_t module;  // -1 if unknown
  Published<uint64_t> calls, ticks, bytes, received_bytes;
  uint64_t untimed_until;  // the thread's own: polls go untimed while `calls` is below this
};
static_assert(sizeof(Site) == 64);

inline constexpr uint32_t kMaxSites = 1280, kMaxModules = 24;

struct Header {
  // Written at every call.
  alignas(64) Published<uint64_t> in_call_since;  // 0 between calls
  Published<uint64_t> ticks_in_mpi;
  Published<uint64_t> last_end;
  Published<uint64_t> head;
  Published<uint64_t> fold_start, fold_calls, fold_ticks;  // the fold still open
  Published<uint32_t> current_site;
  // Of the call under way, if it takes them: the low halves of its communicator and its peer.
  Published<uint64_t> current_target;
  // The run of polls still open, which follows that fold and lasts until last_end.
  Published<uint64_t> polls_start, polls_calls, polls_ticks;
  Published<uint32_t> polls_site;

  alignas(64) Published<uint64_t> tail;  // the agent's

  alignas(64) uint32_t capacity;  // of the ring; a power of two
  uint32_t serial;
  uint32_t decodes_arguments;                 // 0 for an unknown ABI: timing only
  Published<int32_t> world_rank, world_size;  // size 0 until MPI_Init has returned
  Published<uint64_t> off_cpu_in_mpi_ns;
  Published<uint64_t> unmeasured_receives, undescribed_communicators;
  Published<uint32_t> site_count, module_count;
  Published<uint32_t> is_closed;  // no thread will write again
  std::array<char, 128> library;
  std::array<std::array<char, 512>, kMaxModules> modules;
  std::array<Site, kMaxSites> sites;

  Event* ring() { return reinterpret_cast<Event*>(this + 1); }
};

constexpr uint64_t segment_size(uint64_t capacity) {
  return sizeof(Header) + capacity * sizeof(Event);
}

}  // namespace perfwrap::mpi
