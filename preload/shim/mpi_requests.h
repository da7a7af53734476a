// Requests that matter after the call that made them: receives and whatever else can wait for a
// peer, at completion, and persistent ones, at each start.
//
// One table serves all threads, because any thread may complete a request, and it needs no lock.
// MPI may reuse a handle the moment its request completes, before the completing thread is back
// here. So that thread hides the entry before it calls MPI, and afterwards shows it again or
// removes it.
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

  // False when there is no room.
  bool add(Word handle, const Request& request) {
    for (uint32_t i = 0; i < kMaxProbes; ++i) {
      const uint32_t slot = (home(handle) + i) % kSize;
      Word expected = kEmpty;
      if (keys_[slot].load(std::memory_order_relaxed) != kEmpty ||
          !keys_[slot].compare_exchange_strong(expected, kHidden, std::memory_order_acquire)) {
        continue;
      }
      requests_[slot] = request;
      uint32_t longest = longest_probe_.load(std::memory_order_relaxed);
      while (longest <= i && !longest_probe_.compare_exchange_weak(longest, i + 1)) {
      }
      show(slot, handle);
      return true;
    }
    return false;
  }

  [[nodiscard]] uint32_t find(Word handle) const {
    if (handle == kEmpty || handle == kHidden) return kNone;
    const uint32_t probes = longest_probe_.load(std::memory_order_relaxed);
    for (uint32_t i = 0; i < probes; ++i) {
      const uint32_t slot = (home(handle) + i) % kSize;
      if (keys_[slot].load(std::memory_order_acquire) == handle) return slot;
    }
    return kNone;
  }

  Request& operator[](uint32_t slot) { return requests_[slot]; }
  void hide(uint32_t slot) { keys_[slot].store(kHidden, std::memory_order_release); }
  void show(uint32_t slot, Word handle) { keys_[slot].store(handle, std::memory_order_release); }
  void remove(uint32_t slot) { keys_[slot].store(kEmpty, std::memory_order_release); }

 private:
  // Pages that no handle lands on are never touched.
  static constexpr uint32_t kBits = 18, kSize = 1U << kBits, kMaxProbes = 64;
  static constexpr Word kEmpty = 0, kHidden = 1;

  static uint32_t home(Word handle) { return hash_bits(handle, kBits); }

  std::atomic<uint32_t> longest_probe_;
  std::array<std::atomic<Word>, kSize> keys_;
  std::array<Request, kSize> requests_;
};

// Not null on a thread that has a recorder.
extern RequestTable* requests;

}  // namespace perfwrap::shim
