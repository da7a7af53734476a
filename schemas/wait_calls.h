// The calls in which one thread waits for another, or wakes one. These numbers are in the spool.
#pragma once

#include <cstdint>

namespace perfwrap::waits {

// Each comment says what a call's `amount` is.
enum class Call : uint8_t {
  Read,     // bytes, or kUncounted
  Write,    // likewise
  Poll,     // that found a descriptor ready: how many of those were left out before it
  Take,     // of a semaphore: its value before
  Post,     // likewise
  Lock,     // kWasHeld and kIsShared
  Unlock,   //
  Await,    // of a condition variable or a futex
  WakeOne,  //
  WakeAll,  //
  Barrier,  //
  Join,     // whose channel is that of the other thread's End
  Reap,     // whose channel is the child's pid
  Start,    // of a thread or a process
  End,      // of a thread
  Sleep,    // the microseconds that it asked for, or 0 if those are not known
  Retry,    // a Sleep just after a call that found nothing
  TimedOut,
  Count
};

// Of a Lock: another thread had it, and it is taken only for reading.
inline constexpr uint32_t kWasHeld = 1, kIsShared = 2;

// Calls are counted in these classes, of which the first three may wake and the others may wait.
enum class Counted : uint8_t { Write, Post, Wake, Read, Poll, Take, Await, Other, Count };
inline constexpr int kCountedClasses = static_cast<int>(Counted::Count), kWakingClasses = 3;

// Count for a call that is not counted.
constexpr Counted class_of(Call call) {
  switch (call) {
    case Call::Write:
      return Counted::Write;
    case Call::Post:
      return Counted::Post;
    case Call::WakeOne:
    case Call::WakeAll:
      return Counted::Wake;
    case Call::Read:
      return Counted::Read;
    case Call::Poll:
      return Counted::Poll;
    case Call::Take:
      return Counted::Take;
    case Call::Await:
    case Call::Barrier:
    case Call::Join:
    case Call::Reap:
      return Counted::Await;
    case Call::Unlock:
    case Call::Start:
    case Call::End:
      return Counted::Count;
    default:
      return Counted::Other;
  }
}

// stdio's buffers hide how much passed.
inline constexpr uint32_t kUncounted = UINT32_MAX;
// What a pipe holds by default. A message queue is noted as a pipe that is full at as many bytes.
inline constexpr int64_t kPipeBytes = 64 << 10;

// What a channel is, which also says how far its key holds.
enum class Medium : uint8_t {
  None,
  Memory,        // in one process
  SharedMemory,  // on one node, as are the next four
  File,
  Pipe,
  Event,
  LocalSocket,
  Tcp,  // in the whole job
  Count
};

// A key in the low 56 bits. The two directions of a socket are two channels.
constexpr uint64_t make_channel(Medium medium, uint64_t key) {
  return uint64_t{static_cast<uint8_t>(medium)} << 56 | key << 8 >> 8;
}
// Of a Retry that follows a vain try to lock a file.
inline constexpr uint64_t kAnyFileLock = make_channel(Medium::File, 0);
constexpr Medium medium_of(uint64_t channel) {
  return static_cast<Medium>(channel >> 56);
}

}  // namespace perfwrap::waits
