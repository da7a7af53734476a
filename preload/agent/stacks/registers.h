// A thread's registers as far as unwinding needs them, by their numbers in DWARF.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace perfwrap::agent {

#if defined(__aarch64__)
inline constexpr bool kIsArm = true, kCanUnwind = true;
inline constexpr size_t kFramePointer = 29, kStackPointer = 31, kInstructionPointer = 32;
// A function leaves these as its caller had them.
inline constexpr std::array<size_t, 11> kCalleeSaved = {
    19, kFramePointer, 20, 21, 22, 23, 24, 25, 26, 27, 28};
#else
inline constexpr bool kIsArm = false;
#if defined(__x86_64__)
inline constexpr bool kCanUnwind = true;
#else
inline constexpr bool kCanUnwind = false;  // each stack is cut after its innermost frame
#endif
inline constexpr size_t kFramePointer = 6, kStackPointer = 7, kInstructionPointer = 16;
inline constexpr std::array<size_t, 6> kCalleeSaved = {3, kFramePointer, 12, 13, 14, 15};
#endif

// The frame pointer's place in kCalleeSaved.
inline constexpr size_t kSavedFramePointer = 1;
static_assert(kCalleeSaved[kSavedFramePointer] == kFramePointer);

using Registers = std::array<std::optional<uint64_t>, kInstructionPointer + 1>;

}  // namespace perfwrap::agent
