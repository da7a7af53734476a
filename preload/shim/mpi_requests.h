// Requests that matter after the call that made them: receives and whatever else can wait for a
// peer, at completion, and persistent ones, at each start.
//
// One table serves all threads, because any thread may complete a request, and it needs no lock.
// MPI may reuse a handle the moment its request completes, before the completing thread is back
// here. So that thread reads the table's clock before it calls MPI, and afterwards asks what the
// handle meant at that time. A poll that completes nothing never looks at the table.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "preload/shim/mpi_library.h"

namespace perfwrap::shim {

struct Request {
  uint64_t site_key;  // the call that gets the bytes of a receive
  uint64_t bytes;     // of each start of a persistent send or collective
  void* arrays;       // from malloc; MPI reads them until the request is gone
  uint32_t comm;
  int32_t peer, tag;
  bool receive, active;
  bool awaited;  // no receive, but its completion can wait for a peer
};

class RequestTable {
 public:
  static constexpr uint32_t kNone = ~0U;

  // Counts the times that a handle got a new meaning.
  static uint64_t now() { return clock_.load(std::memory_order_relaxed); }

  // Where threads call MPI only one at a time, the table does without locked instructions.
  void set_serialized(bool is_serialized) { is_serialized_ = is_serialized; }

  // False when there is no room.
  [[gnu::always_inline]] bool add(Word handle, const Request& request) {
    for (uint32_t i = 0; i < kMaxProbes; ++i) {
      const uint32_t slot = (home(handle) + i) % kSize;
      if (!claim(slot, kEmpty)) continue;
      Entry& entry = entries_[slot];
      entry.request = request;
      const uint64_t time = tick();
      entry.from.store(time, std::memory_order_relaxed);
      entry.until.store(time | (request.receive ? kUntilReused : kForGood),
                        std::memory_order_relaxed);
      uint32_t longest = longest_probe_.load(std::memory_order_relaxed);
      while (longest <= i && !longest_probe_.compare_exchange_weak(longest, i + 1)) {
      }
      put_back(slot, handle);
      return true;
    }
    return false;
  }

  // MPI has just given out this handle, so a receive that had it is over. Sends are left alone:
  // those that were complete at once may all share one handle.
  [[gnu::always_inline]] void note_reuse(Word handle) {
    const uint32_t slot = find(handle);
    if (slot == kNone) return;
    uint64_t until = entries_[slot].until.load();
    if ((until & kUntilReused) != 0 && entries_[slot].key == handle)
      entries_[slot].until.compare_exchange_strong(until, tick());
  }

  [[nodiscard]] uint32_t find(Word handle, uint64_t time = now()) const {
    if (handle == kEmpty || handle == kTaken) return kNone;
    uint32_t found = kNone;
    uint64_t newest = 0;
    const uint32_t probes = longest_probe_.load(std::memory_order_relaxed);
    for (uint32_t i = 0; i < probes; ++i) {
      const uint32_t slot = (home(handle) + i) % kSize;
      if (entries_[slot].key.load(std::memory_order_acquire) != handle) continue;
      const uint64_t from = entries_[slot].from.load(std::memory_order_relaxed);
      const uint64_t until = entries_[slot].until;
      if (from > time || from < newest || until <= time) continue;
      // A newer one would have ended it, unless another thread had hidden it just then.
      if ((until & kUntilReused) != 0 && is_serialized_) return slot;
      found = slot;
      newest = from;
    }
    return found;
  }

  // Finds an entry and hides it from other threads, until put_back() or remove().
  uint32_t take(Word handle, uint64_t time) {
    const uint32_t slot = find(handle, time);
    if (slot == kNone || !claim(slot, handle)) return kNone;
    if (entries_[slot].from <= time) return slot;
    put_back(slot, handle);  // the place has been filled anew in between
    return kNone;
  }

  Request& operator[](uint32_t slot) { return entries_[slot].request; }
  void put_back(uint32_t slot, Word handle) {
    entries_[slot].key.store(handle, std::memory_order_release);
  }
  void remove(uint32_t slot) { entries_[slot].key.store(kEmpty, std::memory_order_release); }

 private:
  struct alignas(64) Entry {  // one cache line
    std::atomic<Word> key;
    Request request;
    std::atomic<uint64_t> from, until;  // the times at which the handle means this request
  };
  // Later than any time. They are joined to `from`, so that no two entries have the same.
  static constexpr uint64_t kUntilReused = 1ULL << 63, kForGood = 1ULL << 62;
  // Pages that no handle lands on are never touched.
  static constexpr uint32_t kBits = 18, kSize = 1U << kBits, kMaxProbes = 64;
  static constexpr Word kEmpty = 0, kTaken = 1;

  static uint32_t home(Word handle) { return hash_bits(handle, kBits); }

  bool claim(uint32_t slot, Word expected) {
    if (entries_[slot].key.load(std::memory_order_relaxed) != expected) return false;
    if (!is_serialized_) return entries_[slot].key.compare_exchange_strong(expected, kTaken);
    entries_[slot].key.store(kTaken, std::memory_order_relaxed);
    return true;
  }

  uint64_t tick() {
    if (!is_serialized_) return ++clock_;
    clock_.store(now() + 1, std::memory_order_relaxed);
    return now();
  }

  static inline std::atomic<uint64_t> clock_;
  std::atomic<bool> is_serialized_;
  std::atomic<uint32_t> longest_probe_;
  std::array<Entry, kSize> entries_;
};

// Not null on a thread that has a recorder.
extern RequestTable* requests;

}  // namespace perfwrap::shim
