// Which channel a descriptor stands for. The answer is kept, so that most calls cost no system
// call. Async-signal-safe.
#pragma once

#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {

struct Known {
  std::atomic<uint64_t> channel;  // from which it reads
  std::atomic<int32_t> fd, uses_left;

  // False if the answer is for another descriptor, or has expired.
  bool use_for(int asked) {
    const int32_t uses = uses_left.load(std::memory_order_relaxed);
    if (uses <= 0 || fd.load(std::memory_order_relaxed) != asked) return false;
    uses_left.store(uses - 1, std::memory_order_relaxed);
    return true;
  }
};
inline constinit std::array<Known, 4096> known{};

inline Known& known_of(int fd) {
  return known[static_cast<uint32_t>(fd) % known.size()];
}

// Asks the kernel, and keeps the answer.
void describe_descriptor(int fd);
// The number stands for something new. It may be -1.
void forget_descriptor(int fd);

// The quick test for most calls, which needs no stack frame.
[[gnu::always_inline]] inline bool may_be_channel(int fd) {
  Known& entry = known_of(fd);
  return wait_log() != nullptr &&
         (entry.channel.load(std::memory_order_relaxed) != 0 || !entry.use_for(fd));
}

// 0 for a file, and where the calling thread notes no waits. `call` is Read or Write.
[[gnu::always_inline]] inline uint64_t channel_of(int fd, Call call) {
  if (fd < 0 || !notes_waits()) return 0;
  if (!known_of(fd).use_for(fd)) [[unlikely]] {
    describe_descriptor(fd);
  }
  const uint64_t channel = known_of(fd).channel.load(std::memory_order_relaxed);
  const bool has_two_sides = waits::medium_of(channel) >= Medium::LocalSocket;
  return call == Call::Write && has_two_sides ? channel ^ 1 : channel;
}

}  // namespace perfwrap::shim
