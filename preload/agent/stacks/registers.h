// A thread's registers as far as unwinding needs them, by their numbers in DWARF.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace perfwrap::agent {

#if defined(__x86_64__)
inline constexpr bool kCanUnwind = true;
#else
inline constexpr bool kCanUnwind = false;  // each stack is cut after its innermost frame
#endif

inline constexpr size_t kFramePointer = 6, kStackPointer = 7, kInstructionPointer = 16;
// A function leaves these as its caller had them.
inline constexpr std::array<size_t, 6> kCalleeSaved = {3, kFramePointer, 12, 13, 14, 15};

using Registers = std::array<std::optional<uint64_t>, kInstructionPointer + 1>;

}  // namespace perfwrap::agent
