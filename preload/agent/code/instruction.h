// Decodes one instruction of x86-64 or AArch64: the length of any, and the meaning of the few that
// a spin loop or a store is made of. A disassembler's library would weigh more than the whole
// agent.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perfwrap::agent {

// Registers are numbered as the processor does.
inline constexpr int kNoRegister = -1, kMostRegisters = 32;

struct MemoryOperand {
  int base = kNoRegister, index = kNoRegister, scale = 1;
  int64_t displacement = 0;
  bool is_relative = false;  // to the end of its instruction

  bool operator==(const MemoryOperand&) const = default;
};

struct Instruction {
  enum Kind : uint8_t {
    kOther,
    kNothing,  // also a fence, or a push
    kPause,
    kMove,
    kCompare,
    kCount,     // adds a constant
    kCompute,   // any other arithmetic on whole numbers
    kExchange,  // swaps a register with memory, atomically
    kJump,
    kBranch,  // on its source if it has one, or else on the flags
    kSystemCall
  };

  Kind kind = kOther;
  int length = 0;
  // Nothing if it has none, or one that the general registers do not determine.
  std::optional<MemoryOperand> memory;
  bool stores = false;
  bool keeps_flags = false;  // although it compares or computes
  // These two are known unless it is kOther. The address's registers are not among the sources.
  int target = kNoRegister;
  uint32_t sources = 0;  // a bit for each register
  int64_t jump = 0;      // from its end
};

// Nothing if the bytes end too soon.
std::optional<Instruction> decode_x86_64(std::string_view bytes);
std::optional<Instruction> decode_aarch64(std::string_view bytes);

struct InstructionSet {
  std::optional<Instruction> (*decode)(std::string_view bytes);
  int stack_pointer, frame_pointer;
};
inline constexpr InstructionSet kX86{decode_x86_64, 4, 5}, kAarch64{decode_aarch64, 31, 29};

}  // namespace perfwrap::agent
