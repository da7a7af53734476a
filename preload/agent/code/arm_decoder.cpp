#include <cstring>
#include <initializer_list>

#include "preload/agent/code/instruction.h"

namespace perfwrap::agent {
namespace {

class ArmDecoder {
  using enum Instruction::Kind;

 public:
  explicit ArmDecoder(uint32_t word) : word_(word) {}

  Instruction run() {
    if (is(0x1c000000, 0x14000000)) describe_control();
    if (is(0x0a000000, 0x08000000)) describe_access();
    if (is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000)) describe_arithmetic();
    return result_;
  }

 private:
  static constexpr int kLength = 4;

  [[nodiscard]] bool is(uint32_t mask, uint32_t bits) const { return (word_ & mask) == bits; }

  [[nodiscard]] int field(int lowest, int width) const {
    return static_cast<int>(word_ >> lowest & ((1U << width) - 1));
  }

  [[nodiscard]] int64_t signed_field(int lowest, int width) const {
    return field(lowest, width) - (int64_t{field(lowest + width - 1, 1)} << width);
  }

  // Number 31 is the stack pointer in an address, and zero in most other places.
  [[nodiscard]] int data_register(int lowest) const {
    return field(lowest, 5) != kAarch64.stack_pointer ? field(lowest, 5) : kNoRegister;
  }

  void set(Instruction::Kind kind, int target, std::initializer_list<int> sources = {}) {
    result_.kind = kind;
    result_.target = target;
    for (const int source : sources) result_.sources |= source != kNoRegister ? 1U << source : 0;
  }

  void jump(Instruction::Kind kind, int64_t instructions, int tested = kNoRegister) {
    set(kind, kNoRegister, {tested});
    result_.jump = (instructions - 1) * kLength;
  }

  void describe_control() {
    constexpr uint32_t kYield = 0xd503203f, kWaitForEvent = 0xd503205f, kIsb = 0xd5033fdf;
    if (word_ == kYield || word_ == kWaitForEvent || word_ == kIsb) {
      result_.kind = kPause;
    } else if (is(0xffffe01f, 0xd503201f)) {  // other hints and barriers
      result_.kind = kNothing;
    } else if (is(0xffe0001f, 0xd4000001)) {
      result_.kind = kSystemCall;
    } else if (is(0xfc000000, 0x14000000)) {
      jump(kJump, signed_field(0, 26));
    } else if (is(0xff000010, 0x54000000)) {
      jump(kBranch, signed_field(5, 19));
    } else if (is(0x7e000000, 0x34000000)) {  // cbz, cbnz
      jump(kBranch, signed_field(5, 19), data_register(0));
    } else if (is(0x7e000000, 0x36000000)) {  // tbz, tbnz
      jump(kBranch, signed_field(5, 14), data_register(0));
    }
  }

  void describe_arithmetic() {
    const int target = data_register(0);
    const int first = data_register(5);
    const auto compute = [&](Instruction::Kind kind, bool sets_flags, int second) {
      set(sets_flags && target == kNoRegister ? kCompare : kind, target, {first, second});
      result_.keeps_flags = !sets_flags;
    };
    const bool adds_with_flags = field(29, 1) == 1;
    const bool tests = field(29, 2) == 3;
    if (is(0x1f800000, 0x11000000)) {  // add or sub, with a constant
      compute(field(10, 12) != 0 || adds_with_flags ? kCount : kMove, adds_with_flags, kNoRegister);
    } else if (is(0x1f800000, 0x12000000)) {  // and, or or xor, with a constant
      compute(first != kNoRegister ? kCompute : kMove, tests, kNoRegister);
    } else if (is(0x1f800000, 0x12800000) || is(0x1f000000, 0x10000000)) {  // a constant, adrp
      set(kMove, target);
    } else if (is(0x1f800000, 0x13000000)) {  // shifts and extensions
      compute(kCompute, false, kNoRegister);
    } else if (is(0x7fe0ffe0, 0x2a0003e0)) {
      set(kMove, target, {data_register(16)});
    } else if (is(0x1f000000, 0x0a000000)) {
      compute(kCompute, tests, data_register(16));
    } else if (is(0x1f000000, 0x0b000000)) {
      compute(kCompute, adds_with_flags, data_register(16));
    }
  }

  void load_or_store(bool stores) {
    result_.stores = stores;
    if (field(26, 1) == 1) return;  // of a vector register
    set(kMove, stores ? kNoRegister : data_register(0), {stores ? data_register(0) : kNoRegister});
  }

  void exchange(int target, int source) {
    set(kExchange, target, {source});
    result_.stores = result_.keeps_flags = true;
  }

  void describe_access() {
    const bool is_vector = field(26, 1) == 1;
    const int shift = is_vector && field(23, 1) == 1 ? 4 : field(30, 2);
    const bool stores = field(22, is_vector ? 1 : 2) == 0;
    MemoryOperand memory{.base = field(5, 5)};
    if (is(0xfec00000, 0xf8800000) && !is(0x01200c00, 0x00200000)) {  // a prefetch
      result_.kind = kNothing;
      return;
    }
    if (is(0x3fa00000, 0x08a00000) || is(0x3fe00000, 0x08000000)) {  // cas, stxr
      exchange(data_register(16), data_register(0));
    } else if (is(0x3f200000, 0x08000000)) {  // ldxr, ldar, stlr
      load_or_store(field(22, 1) == 0);
    } else if (is(0x3f20fc00, 0x38208000)) {  // swp
      exchange(data_register(0), data_register(16));
    } else if (is(0x3f20fc00, 0x3820c000)) {  // ldapr
      load_or_store(false);
    } else if (is(0x3f208c00, 0x38200000)) {  // ldadd and its like
      result_.target = data_register(0);
      result_.stores = true;
    } else if (is(0x3b000000, 0x39000000)) {
      memory.displacement = int64_t{field(10, 12)} << shift;
      load_or_store(stores);
    } else if (is(0x3b200c00, 0x38000000)) {
      memory.displacement = signed_field(12, 9);
      load_or_store(stores);
    } else if (is(0x3b200c00, 0x38200800)) {
      memory.index = data_register(16);
      memory.scale = 1 << shift * field(12, 1);
      load_or_store(stores);
    } else if (is(0x3b800000, 0x29000000)) {  // a pair of registers
      memory.displacement = signed_field(15, 7) * (4 << (is_vector ? field(30, 2) : field(31, 1)));
      result_.stores = field(22, 1) == 0;
    } else {
      return;  // the other common ones change their base register
    }
    result_.memory = memory;
  }

  uint32_t word_;
  Instruction result_{.length = kLength};
};

}  // namespace

std::optional<Instruction> decode_aarch64(std::string_view bytes) {
  uint32_t word = 0;
  if (bytes.size() < sizeof(word)) return std::nullopt;
  memcpy(&word, bytes.data(), sizeof(word));
  return ArmDecoder(word).run();
}

}  // namespace perfwrap::agent
