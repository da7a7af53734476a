// The mutexes, semaphores and condition variables of this process on which a thread has lately had
// to wait. All calls on those are noted, and a call on any other costs one load.
#pragma once

#include "preload/shim/system.h"

namespace perfwrap::shim {

class Followed {
 public:
  [[nodiscard]] bool has(const void* object) const {
    return objects_[place_of(object)].load(std::memory_order_relaxed) == object;
  }

  // A thread has to wait for it.
  void add(const void* object) {
    if (!has(object)) objects_[place_of(object)].store(object, std::memory_order_relaxed);
    // A needless store would take the cache line from the threads that fight over other locks.
    std::atomic<uint8_t>& uses = quiet_uses_[place_of(object)];
    if (uses.load(std::memory_order_relaxed) != 0) uses.store(0, std::memory_order_relaxed);
  }

  // A use without waiting. A busy lock that was fought over once must not use up every burst.
  void use(const void* object) {
    std::atomic<uint8_t>& uses = quiet_uses_[place_of(object)];
    const uint8_t before = uses.load(std::memory_order_relaxed);
    uses.store(before + 1, std::memory_order_relaxed);
    if (before == UINT8_MAX) remove(object);
  }

  void remove(const void* object) {
    if (has(object)) objects_[place_of(object)].store(nullptr, std::memory_order_relaxed);
  }

 private:
  static constexpr uint32_t kBits = 9;
  static uint32_t place_of(const void* object) {
    return hash_bits(reinterpret_cast<uintptr_t>(object), kBits);
  }

  std::array<std::atomic<const void*>, 1U << kBits> objects_{};
  std::array<std::atomic<uint8_t>, 1U << kBits> quiet_uses_{};
};

inline constinit Followed followed;

}  // namespace perfwrap::shim
