// Finds the native callers of a thread from its registers and its stack, by .eh_frame. Stack and
// tables may hold anything: every walk is bounded, and one that cannot go on is cut.
#pragma once

#include <string_view>
#include <vector>

#include "preload/agent/remote_memory.h"
#include "preload/agent/stacks/process_code.h"
#include "preload/agent/stacks/registers.h"

namespace perfwrap::agent {

struct NativeFrame {
  uint64_t address = 0;  // for a caller, inside its call instruction
  CodePlace place;
  uint64_t stack_pointer = 0;
  std::array<uint64_t, kCalleeSaved.size()> registers{};  // 0 where unknown
};

struct NativeStack {
  std::vector<NativeFrame> frames;  // innermost first
  bool is_whole = false;            // it reaches the thread's start
  bool left_the_map = false;        // it was cut at an address where no code is known
};

struct ThreadState {
  Registers registers;
  // From the stack pointer upwards. Without a copy the thread stands still, and is read in place.
  std::optional<std::string_view> stack;
};

// About 0.1 µs a frame, once their rules are known.
NativeStack unwind(int pid, ProcessCode& code, const ThreadState& state);

// How much a function's prologue on x86-64 takes from the stack pointer for its local variables.
uint64_t bytes_of_locals(std::string_view prologue);

}  // namespace perfwrap::agent
