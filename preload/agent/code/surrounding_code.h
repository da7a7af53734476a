// What the instructions around a sample's address say about the thread that stood there.
#pragma once

#include "preload/agent/code/instruction.h"

namespace perfwrap::agent {

// So many bytes are looked at, before the address and after it.
inline constexpr size_t kCodeReach = 96;

struct CodeFacts {
  enum Loop : uint8_t {
    kNone,
    // It changes nothing but a counter, and ends only when another thread writes to what it reads.
    kSpins,
    kSpinsForLock,   // and it then swaps a value in
    kTriesLock,      // the swap is in the loop, so it also runs when the lock is free
    kSleepsForLock,  // it swaps as soon as its system call returns
  };
  Loop loop = kNone;
  bool follows_system_call = false;
  // The memory that the thread was waiting for, if any. A relative one counts from the address.
  std::optional<MemoryOperand> memory;
  bool writes = false;    // to that, here or in the next few instructions
  int64_t access_at = 0;  // the instruction that uses it, from the address
};

// An instruction starts at `bytes[at]`. The bytes may be anything.
CodeFacts describe_code(std::string_view bytes, size_t at, const InstructionSet& set);

}  // namespace perfwrap::agent
