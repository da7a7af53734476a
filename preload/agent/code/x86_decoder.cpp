#include <initializer_list>
#include <utility>

#include "preload/agent/code/instruction.h"

namespace perfwrap::agent {
namespace {

using enum Instruction::Kind;

constexpr int kLongestInstruction = 15;
constexpr int kRsp = kX86.stack_pointer, kRbp = kX86.frame_pointer;

// The opcode maps: one byte, and those after 0F, 0F 38 and 0F 3A. An opcode has its map in front.
constexpr int kMap0F = 0x100, kMap38 = 0x200, kMap3A = 0x300;

bool is_among(int opcode, std::initializer_list<std::pair<int, int>> ranges) {
  for (const auto& [first, last] : ranges) {
    if (opcode >= first && opcode <= last) return true;
  }
  return false;
}

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes.substr(0, kLongestInstruction)) {}

  std::optional<Instruction> run() {
    read_opcode();
    if (has_mod_rm()) read_mod_rm();
    constant_ = number(constant_bytes());
    if (at_ > bytes_.size()) return std::nullopt;
    result_.length = static_cast<int>(at_);
    result_.stores = has_memory_ && writes_memory();
    if (!is_vector_ && (!has_memory_ || result_.memory)) describe();
    return result_;
  }

 private:
  int next() { return at_++ < bytes_.size() ? static_cast<uint8_t>(bytes_[at_ - 1]) : 0; }

  int64_t number(int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; ++i) value |= static_cast<uint64_t>(next()) << 8 * i;
    const int unused = size > 0 ? 64 - 8 * size : 0;
    return static_cast<int64_t>(value << unused) >> unused;
  }

  void read_opcode() {
    for (opcode_ = next();; opcode_ = next()) {
      if (opcode_ >> 4 == 4) {
        rex_ = opcode_;
        continue;
      }
      if (!is_among(opcode_, {{0x26, 0x26}, {0x2e, 0x2e}, {0x36, 0x36}, {0x3e, 0x3e}}) &&
          !is_among(opcode_, {{0x64, 0x67}, {0xf0, 0xf0}, {0xf2, 0xf3}}))
        break;
      rex_ = 0;
      is_short_ = is_short_ || opcode_ == 0x66;
      is_locked_ = is_locked_ || opcode_ == 0xf0;
      has_f3_ = has_f3_ || opcode_ == 0xf3;
      has_odd_address_ = has_odd_address_ || opcode_ == 0x64 || opcode_ == 0x65 || opcode_ == 0x67;
    }
    if (opcode_ == 0xc4 || opcode_ == 0xc5 || opcode_ == 0x62) return read_vector_opcode();
    if (opcode_ != 0x0f) return;
    opcode_ = kMap0F | next();
    if (opcode_ == 0x138 || opcode_ == 0x13a)
      opcode_ = (opcode_ == 0x138 ? kMap38 : kMap3A) | next();
  }

  // VEX in two or three bytes, or EVEX.
  void read_vector_opcode() {
    is_vector_ = true;
    is_evex_ = opcode_ == 0x62;
    const bool has_two_bytes = opcode_ == 0xc5;
    const int first = next();
    rex_ = ~first >> 5 & (has_two_bytes ? 4 : 7);
    has_f3_ = ((has_two_bytes ? first : next()) & 3) == 2;
    if (is_evex_) next();
    opcode_ = (has_two_bytes ? kMap0F : (first & 7) << 8) | next();
    // A gather or a scatter has a vector of addresses.
    has_odd_address_ = has_odd_address_ || is_among(opcode_, {{0x290, 0x293}, {0x2a0, 0x2a3}});
  }

  [[nodiscard]] bool has_mod_rm() const {
    if (is_vector_) return opcode_ != 0x177;
    if (opcode_ < 0x40) return (opcode_ & 7) < 4;
    if (opcode_ < kMap0F)
      return is_among(opcode_, {{0x63, 0x63}, {0x69, 0x69}, {0x6b, 0x6b}, {0x80, 0x8f}}) ||
             is_among(opcode_, {{0xc0, 0xc1}, {0xc6, 0xc7}, {0xd0, 0xd3}, {0xd8, 0xdf}}) ||
             is_among(opcode_, {{0xf6, 0xf7}, {0xfe, 0xff}});
    return !is_among(opcode_, {{0x105, 0x10b}, {0x10e, 0x10e}, {0x130, 0x137}, {0x177, 0x177}}) &&
           !is_among(opcode_, {{0x180, 0x18f}, {0x1a0, 0x1a2}, {0x1a8, 0x1aa}, {0x1c8, 0x1cf}});
  }

  [[nodiscard]] int constant_bytes() const {
    const int word = is_short_ && (rex_ & 8) == 0 ? 2 : 4;
    if (opcode_ >> 8 == kMap3A >> 8) return 1;
    if (opcode_ < 0x40) return (opcode_ & 7) == 4 ? 1 : (opcode_ & 7) == 5 ? word : 0;
    if (opcode_ == 0xf6 || opcode_ == 0xf7) return group() > 1 ? 0 : opcode_ == 0xf6 ? 1 : word;
    if (is_among(opcode_, {{0x68, 0x69}, {0x81, 0x81}, {0xa9, 0xa9}, {0xc7, 0xc7}})) return word;
    if (is_among(opcode_, {{0xb8, 0xbf}})) return (rex_ & 8) != 0 ? 8 : word;
    if (is_among(opcode_, {{0xe8, 0xe9}, {0x180, 0x18f}})) return 4;
    if (is_among(opcode_, {{0xa0, 0xa3}})) return 8;
    if (opcode_ == 0xc2 || opcode_ == 0xca || opcode_ == 0xc8) return opcode_ == 0xc8 ? 3 : 2;
    const bool has_byte =
        is_among(opcode_, {{0x6a, 0x6b}, {0x70, 0x83}, {0xa8, 0xa8}, {0xb0, 0xb7}, {0xc0, 0xc1}}) ||
        is_among(opcode_, {{0xc6, 0xc6}, {0xcd, 0xcd}, {0xe0, 0xe7}, {0xeb, 0xeb}}) ||
        is_among(opcode_, {{0x10f, 0x10f}, {0x170, 0x173}, {0x1a4, 0x1a4}, {0x1ac, 0x1ac}}) ||
        is_among(opcode_, {{0x1ba, 0x1ba}, {0x1c2, 0x1c2}, {0x1c4, 0x1c6}});
    return has_byte ? 1 : 0;
  }

  void read_mod_rm() {
    const int byte = next();
    const int mode = byte >> 6;
    reg_ = (byte >> 3 & 7) | (rex_ & 4) << 1;
    const int rm = (byte & 7) | (rex_ & 1) << 3;
    has_memory_ = mode != 3;
    if (!has_memory_) {
      rm_ = rm;
      return;
    }
    MemoryOperand memory{.base = rm};
    const bool has_index_byte = (rm & 7) == kRsp;
    if (has_index_byte) {
      const int more = next();
      const int index = (more >> 3 & 7) | (rex_ & 2) << 2;
      memory = {(more & 7) | (rex_ & 1) << 3, index != kRsp ? index : kNoRegister,
                1 << (more >> 6)};
    }
    const bool has_base = mode != 0 || (memory.base & 7) != kRbp;
    if (!has_base) memory.base = kNoRegister;
    memory.is_relative = !has_base && !has_index_byte;
    memory.displacement = number(mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    // EVEX scales a short displacement by a size that depends on the instruction.
    if (!has_odd_address_ && !(is_evex_ && mode == 1)) result_.memory = memory;
  }

  // Which of the operations that share an opcode.
  [[nodiscard]] int group() const { return reg_ & 7; }

  [[nodiscard]] bool writes_memory() const {
    constexpr int kCmp = 7;
    if (opcode_ < 0x40) return (opcode_ & 7) < 2 && opcode_ >> 3 != kCmp;
    if (is_among(opcode_, {{0x80, 0x83}})) return group() != kCmp;
    if (is_among(opcode_, {{0xfe, 0xff}})) return group() < 2;
    if (opcode_ == 0x17e) return !has_f3_;
    return is_locked_ ||
           is_among(opcode_, {{0x86, 0x89}, {0xc0, 0xc1}, {0xc6, 0xc7}, {0xd0, 0xd3}}) ||
           is_among(opcode_, {{0x111, 0x111}, {0x113, 0x113}, {0x117, 0x117}, {0x129, 0x129}}) ||
           is_among(opcode_, {{0x17f, 0x17f}, {0x1d6, 0x1d6}});
  }

  void set(Instruction::Kind kind, int target, std::initializer_list<int> sources = {}) {
    result_.kind = kind;
    result_.target = kind != kCompare ? target : kNoRegister;
    for (const int source : sources) result_.sources |= source != kNoRegister ? 1U << source : 0;
  }

  // add, or, adc, sbb, and, sub, xor or cmp. A source of kNoRegister is a constant or memory.
  void describe_arithmetic(int operation, int target, int source, bool has_constant) {
    constexpr int kAdd = 0, kOr = 1, kSub = 5, kXor = 6, kCmp = 7;
    if (is_locked_) {
      // That is how compilers write a fence.
      if (has_constant && constant_ == 0 && (operation == kAdd || operation == kOr)) {
        result_ = {kNothing, result_.length};
      }
    } else if (operation == kXor && target == source) {
      set(kMove, target);
    } else {
      const bool counts = has_constant && (operation == kAdd || operation == kSub);
      set(operation == kCmp ? kCompare : counts ? kCount : kCompute, target, {target, source});
    }
  }

  void describe_control() {
    if (opcode_ == 0x90 && (rex_ & 1) == 0) {
      result_.kind = has_f3_ ? kPause : kNothing;
    } else if (opcode_ == 0x105) {
      result_.kind = kSystemCall;
    } else if (is_among(opcode_, {{0x50, 0x57}, {0x10d, 0x10d}, {0x118, 0x11f}}) ||
               (opcode_ == 0x1ae && !has_memory_ && group() >= 5)) {
      result_ = {kNothing, result_.length};
    } else if (opcode_ == 0xe9 || opcode_ == 0xeb ||
               is_among(opcode_, {{0x70, 0x7f}, {0x180, 0x18f}})) {
      result_.kind = opcode_ == 0xe9 || opcode_ == 0xeb ? kJump : kBranch;
      result_.jump = constant_;
    }
  }

  void describe() {
    constexpr int kRax = 0;
    if (opcode_ < 0x40) {
      const int form = opcode_ & 7;
      if (form < 2) describe_arithmetic(opcode_ >> 3, rm_, reg_, false);
      if (form == 2 || form == 3) describe_arithmetic(opcode_ >> 3, reg_, rm_, false);
      if (form == 4 || form == 5) describe_arithmetic(opcode_ >> 3, kRax, kNoRegister, true);
    } else if (is_among(opcode_, {{0x80, 0x83}})) {
      describe_arithmetic(group(), rm_, kNoRegister, true);
    } else if (is_among(opcode_, {{0x84, 0x85}})) {
      set(kCompare, rm_, {rm_, reg_});
    } else if (is_among(opcode_, {{0xa8, 0xa9}})) {
      set(kCompare, kRax, {kRax});
    } else if (is_among(opcode_, {{0xf6, 0xf7}}) && group() == 0) {
      set(kCompare, rm_, {rm_});
    } else if (is_among(opcode_, {{0x86, 0x87}}) && has_memory_) {
      set(kExchange, reg_, {reg_});
    } else if (is_among(opcode_, {{0x1b0, 0x1b1}}) && is_locked_) {
      set(kExchange, kRax, {reg_});
    } else if (is_among(opcode_, {{0x88, 0x89}})) {
      set(kMove, rm_, {reg_});
    } else if (is_among(opcode_, {{0x63, 0x63}, {0x8a, 0x8b}, {0x1b6, 0x1b7}, {0x1be, 0x1bf}})) {
      set(kMove, reg_, {rm_});
    } else if (opcode_ == 0x8d && result_.memory) {
      const MemoryOperand address = *std::exchange(result_.memory, std::nullopt);
      set(kCompute, reg_, {address.base, address.index});
    } else if (is_among(opcode_, {{0xb0, 0xbf}})) {
      set(kMove, (opcode_ & 7) | (rex_ & 1) << 3);
    } else if (is_among(opcode_, {{0xc6, 0xc7}}) && group() == 0) {
      set(kMove, rm_);
    } else if (is_among(opcode_, {{0xc0, 0xc1}, {0xd0, 0xd1}})) {
      set(kCompute, rm_, {rm_});
    } else if (opcode_ == 0x98) {
      set(kMove, kRax, {kRax});
    } else if (is_among(opcode_, {{0xfe, 0xff}}) && group() < 2 && !is_locked_) {
      set(kCount, rm_, {rm_});
    } else {
      describe_control();
    }
  }

  std::string_view bytes_;
  size_t at_ = 0;
  int opcode_ = 0, rex_ = 0, reg_ = kNoRegister, rm_ = kNoRegister;
  int64_t constant_ = 0;
  bool is_short_ = false, is_locked_ = false, has_f3_ = false, has_odd_address_ = false;
  bool is_vector_ = false, is_evex_ = false, has_memory_ = false;
  Instruction result_;
};

}  // namespace

std::optional<Instruction> decode_x86_64(std::string_view bytes) {
  return Decoder(bytes).run();
}

}  // namespace perfwrap::agent
