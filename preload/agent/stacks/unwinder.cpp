#include "preload/agent/stacks/unwinder.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>

namespace perfwrap::agent {
namespace {

constexpr size_t kMostNativeFrames = 1024;
constexpr uint64_t kWord = sizeof(uint64_t);
using Word = std::optional<uint64_t>;

Word combined(uint8_t code, uint64_t left, uint64_t right) {
  switch (code) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << right % (8 * kWord);
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

// A frame pointer points at the caller's, and the return address follows that.
const UnwindRule kByFramePointer{UnwindRule::Plain{kFramePointer, 2 * kWord, -8, {0, -16}}};

// Arm's pointer authentication signs a return address in its upper bits.
Word without_signature(Word address) {
  constexpr uint64_t kAddressBits = kIsArm ? (uint64_t{1} << 48) - 1 : UINT64_MAX;
  return address ? Word(*address & kAddressBits) : std::nullopt;
}

class Walk {
 public:
  Walk(int pid, ProcessCode& code, const ThreadState& state)
      : pid_(pid), code_(code), start_(state), now_(state.registers) {}

  NativeStack run() {
    NativeStack stack;
    stack.frames.reserve(64);
    for (bool is_interrupted = true; stack.frames.size() < kMostNativeFrames;) {
      // A call may be a function's last instruction, so a return address may lie in the next.
      const uint64_t address = now_[kInstructionPointer].value_or(0) - (is_interrupted ? 0 : 1);
      const CodePlace place = code_.find(pid_, address);
      stack.left_the_map = place.region == nullptr;
      if (stack.left_the_map) break;
      NativeFrame& frame =
          stack.frames.emplace_back(NativeFrame{address, place, now_[kStackPointer].value_or(0)});
      for (size_t i = 0; i < kCalleeSaved.size(); ++i)
        frame.registers[i] = now_[kCalleeSaved[i]].value_or(0);
      const UnwindRule* rule = rule_for(frame, stack.frames.size());
      if (rule == nullptr) break;
      stack.is_whole = rule->is_outermost;
      if (stack.is_whole && (has_generated_code_ || !lacked_a_rule_)) return stack;
      if (std::exchange(stack.is_whole, false)) break;
      if (!(rule->plain ? step(*rule->plain) : step(*rule))) break;
      now_[kInstructionPointer] = without_signature(now_[kInstructionPointer]);
      is_interrupted = rule->is_signal_frame;
    }
    stack.frames.resize(std::min(stack.frames.size(), certain_frames_));
    // A stack may have been cut because it holds garbage, and some of that looks like code.
    while (stack.frames.size() > 1 && follows_call(stack.frames.back().address + 1) == false)
      stack.frames.pop_back();
    return stack;
  }

 private:
  // Frames past a frame pointer that no table vouches for count only if they lead to the thread's
  // start. Compilers at run time keep one, also in the helpers that they bring along. Other code
  // without a table may not, and following it would skip that code's caller.
  const UnwindRule* rule_for(NativeFrame& frame, size_t count) {
    UnwindTable* table = frame.place.file != nullptr ? &frame.place.file->table : nullptr;
    const UnwindRule* rule = table != nullptr ? table->rule_at(frame.place.offset) : nullptr;
    if (rule == nullptr) {
      (table != nullptr ? lacked_a_rule_ : has_generated_code_) = true;
      certain_frames_ = std::min(certain_frames_, count);
      lacks_stack_pointer_ = kIsArm;
      if (kIsArm && !now_[kFramePointer]) now_[kFramePointer] = nearest_frame_record();
      return kCanUnwind ? &kByFramePointer : nullptr;
    }
    if (kIsArm) return completed_on_arm(*rule, frame, count);
    if (now_[kFramePointer] || !rule->plain || rule->plain->base_register != kFramePointer)
      return rule;
    certain_frames_ = std::min(certain_frames_, count);
    now_[kFramePointer] = frame_pointer_of(frame, -std::ranges::min(rule->plain->saved));
    return table->rule_at(frame.place.offset);
  }

  // Finds the registers that the rule needs, where they are not known.
  const UnwindRule* completed_on_arm(const UnwindRule& rule, NativeFrame& frame, size_t count) {
    // A frame pointer may point anywhere into its frame, so it told no caller's stack pointer. The
    // table says where the caller's own points.
    if (std::exchange(lacks_stack_pointer_, false) && !rule.is_outermost &&
        rule.is_based_on(kStackPointer)) {
      if (!rule.plain || rule.plain->saved[kSavedFramePointer] == 0) return nullptr;
      frame.stack_pointer = now_[kFramePointer].value_or(0) -
                            rule.plain->saved[kSavedFramePointer] - rule.plain->base_offset;
      now_[kStackPointer] = frame.stack_pointer;
    }
    // The kernel tells neither register of a blocked thread. If that is in a function which calls
    // nothing, its direct caller cannot be known, and the walk goes on with the next.
    const auto link = rule.link_register();
    const bool lacks_link = link && !register_plus(*link, 0);
    if (now_[kFramePointer] || !(lacks_link || rule.is_based_on(kFramePointer))) return &rule;
    certain_frames_ = std::min(certain_frames_, count);
    if (lacks_link) now_[kStackPointer] = evaluate(rule.frame_base, 0);
    now_[kFramePointer] = nearest_frame_record();
    lacks_stack_pointer_ = lacks_link;
    return lacks_link ? &kByFramePointer : &rule;
  }

  // Every function on Arm that calls another keeps a frame pointer and a return address side by
  // side.
  Word nearest_frame_record() {
    constexpr uint64_t kFarthest = 64 * kWord;
    const uint64_t top = now_[kStackPointer].value_or(0);
    for (uint64_t at = top; at - top < kFarthest; at += kWord) {
      const Word caller = without_signature(word_at(at + kWord));
      const Word outer = word_at(at);  // 0 in the outermost
      if (caller && (outer == 0 || outer > at) && code_.find(pid_, *caller).region != nullptr &&
          follows_call(*caller) == true)
        return at;
    }
    return std::nullopt;
  }

  // The kernel tells no frame pointer of a blocked thread. The function's prologue says how large
  // its frame is, but for the arguments that it has pushed since. `saved` is the bytes of the
  // return address and the registers.
  Word frame_pointer_of(const NativeFrame& frame, uint64_t saved) {
    constexpr uint64_t kLongestPrologue = 128, kMostPushed = 8 * kWord;
    const auto distance = frame.place.file->table.distance_to_prologue(frame.place.offset);
    if (!distance || !now_[kStackPointer]) return std::nullopt;
    RemoteMemory memory(pid_);
    const uint64_t least = *now_[kStackPointer] + saved +
                           bytes_of_locals(memory.bytes(frame.address - *distance,
                                                        std::min(*distance, kLongestPrologue)));
    for (uint64_t base = least; base - least <= kMostPushed && !memory.failed(); base += kWord) {
      const Word caller = word_at(base - kWord);
      if (caller && code_.find(pid_, *caller).region != nullptr && follows_call(*caller) == true)
        return base - 2 * kWord;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<bool> follows_call(uint64_t address) const {
    constexpr size_t kLongestCall = kIsArm ? 4 : 7;
    RemoteMemory memory(pid_);
    const auto before = memory.read<std::array<uint8_t, kLongestCall>>(address - kLongestCall);
    if (memory.failed()) return std::nullopt;
    // bl, or blr with or without authentication.
    if (kIsArm) return before[3] >> 2 == 0x25 || ((before[3] & 0xfe) == 0xd6 && before[2] == 0x3f);
    // E8 and four bytes, or FF and a byte whose middle bits are 2, and up to five more.
    for (size_t at = 0; at + 1 < kLongestCall; ++at) {
      if (before[at] == 0xff && (before[at + 1] >> 3 & 7) == 2) return true;
    }
    return before[2] == 0xe8;
  }

  bool step(const UnwindRule::Plain& rule) {
    const Word base = register_plus(rule.base_register, rule.base_offset);
    const Word top = now_[kStackPointer];
    if (!base || !top || *base <= *top) return false;
    for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
      // What lies below the stack pointer, an epilogue has restored already.
      const uint64_t address = *base + rule.saved[i];
      if (rule.saved[i] != 0 && address >= *top) now_[kCalleeSaved[i]] = word_at(address);
    }
    now_[kStackPointer] = base;
    now_[kInstructionPointer] = word_at(*base + rule.return_address);
    return now_[kInstructionPointer].has_value();
  }

  bool step(const UnwindRule& rule) {
    const Word base = evaluate(rule.frame_base, 0);
    const Word top = now_[kStackPointer];
    // A signal's handler may have a stack of its own.
    if (!base || !top || (*base < *top && !rule.is_signal_frame)) return false;
    Registers caller;
    for (const size_t number : kCalleeSaved) caller[number] = now_[number];
    caller[kStackPointer] = base;
    for (const auto& [number, where] : rule.saved) {
      const Word found = evaluate(where, *base);
      const uint8_t last = where.back().code;
      if (!found || last == DW_OP_stack_value || last == DW_OP_regx) {
        caller[number] = found;
      } else if (*found >= *top || rule.is_signal_frame) {  // else an epilogue has restored it
        caller[number] = word_at(*found);
      }
    }
    const bool has_moved = base != top || caller[kInstructionPointer] != now_[kInstructionPointer];
    now_ = caller;
    return has_moved && now_[kInstructionPointer].has_value();
  }

  // The operations that compilers and linkers put in unwind tables.
  Word evaluate(const UnwindRule::Expression& expression, uint64_t base) {
    std::array<uint64_t, 8> values{};
    size_t count = 0;
    for (const auto& [code, first, second] : expression) {
      Word result;
      if (code == DW_OP_stack_value) continue;
      if (code == DW_OP_call_frame_cfa) {
        result = base;
      } else if (code == DW_OP_bregx || code == DW_OP_regx) {
        result = register_plus(first, code == DW_OP_bregx ? second : 0);
      } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
        result = register_plus(code - DW_OP_breg0, first);
      } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
        result = code - DW_OP_lit0;
      } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
        result = first;
      } else if (code == DW_OP_plus_uconst && count >= 1) {
        result = values[--count] + first;
      } else if (code == DW_OP_deref && count >= 1) {
        result = word_at(values[--count]);
      } else if (count >= 2) {
        count -= 2;
        result = combined(code, values[count], values[count + 1]);
      }
      if (!result || count == values.size()) return std::nullopt;
      values[count++] = *result;
    }
    return count > 0 ? Word(values[count - 1]) : std::nullopt;
  }

  [[nodiscard]] Word register_plus(uint64_t number, uint64_t offset) const {
    return number < now_.size() && now_[number] ? Word(*now_[number] + offset) : std::nullopt;
  }

  Word word_at(uint64_t address) {
    if (!start_.stack) {
      if (!memory_) memory_.emplace(pid_);
      const uint64_t word = memory_->pointer(address);
      return memory_->failed() ? std::nullopt : Word(word);
    }
    const uint64_t at = address - start_.registers[kStackPointer].value_or(0);
    if (at >= start_.stack->size() || start_.stack->size() - at < kWord) return std::nullopt;
    uint64_t word = 0;
    memcpy(&word, start_.stack->data() + at, kWord);
    return word;
  }

  int pid_;
  ProcessCode& code_;
  const ThreadState& start_;
  Registers now_;
  std::optional<RemoteMemory> memory_;
  size_t certain_frames_ = SIZE_MAX;
  bool has_generated_code_ = false, lacked_a_rule_ = false, lacks_stack_pointer_ = false;
};

}  // namespace

uint64_t bytes_of_locals(std::string_view prologue) {
  for (; prologue.size() >= 4; prologue.remove_prefix(1)) {
    if (prologue.starts_with("\x48\x83\xec")) return static_cast<uint8_t>(prologue[3]);  // sub rsp
    if (prologue.starts_with("\x48\x83\xc4\x80")) return 128;  // add rsp, -128
    uint32_t bytes = 0;
    if (prologue.starts_with("\x48\x81\xec") && prologue.size() >= 3 + sizeof(bytes)) {
      memcpy(&bytes, &prologue[3], sizeof(bytes));
      return bytes;
    }
  }
  return 0;
}

NativeStack unwind(int pid, ProcessCode& code, const ThreadState& state) {
  return Walk(pid, code, state).run();
}

}  // namespace perfwrap::agent
