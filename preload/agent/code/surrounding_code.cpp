#include "preload/agent/code/surrounding_code.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace perfwrap::agent {
namespace {

// Even unoptimised, a spin loop has no more instructions.
constexpr size_t kLongestSpinLoop = 16;
// From a load to the store of its changed value, or from a loop's end to the swap that it guards.
constexpr int kNearby = 6;
constexpr int kQuickOnesAfterSlow = 3;

struct CodeBytes {
  std::string_view bytes;
  InstructionSet set;
};

struct Placed : Instruction {
  int64_t start = 0;
  bool uses_stack_pointer = false, uses_frame_pointer = false;  // as its address's base
  [[nodiscard]] int64_t end() const { return start + length; }
};

std::optional<Placed> decode_at(const CodeBytes& code, int64_t at) {
  const auto found = at >= 0 && at < std::ssize(code.bytes) ? code.set.decode(code.bytes.substr(at))
                                                            : std::nullopt;
  if (!found) return std::nullopt;
  const int base = found->memory ? found->memory->base : kNoRegister;
  return Placed{*found, at, base == code.set.stack_pointer, base == code.set.frame_pointer};
}

// All of the code. Decoding that starts in the middle of an instruction falls into step within a
// few.
std::vector<Placed> listing_of(const CodeBytes& code, int64_t at) {
  std::vector<Placed> listing;
  for (int64_t from = 0; from < at / 2; ++from) {
    listing.clear();
    for (auto next = decode_at(code, from); next && (next->start >= at || next->end() <= at);
         next = decode_at(code, next->end()))
      listing.push_back(*next);
    if (!listing.empty() && listing.back().end() >= at) return listing;
  }
  return {};
}

bool changes_address(const Placed& instruction, const MemoryOperand& memory) {
  return instruction.target != kNoRegister &&
         (instruction.target == memory.base || instruction.target == memory.index);
}

// The timer's interrupt is taken when a slow instruction is over, and often a few quick ones later.
// This is the latest one on the way to `at` that used memory, if the registers still have its
// address. NOLINTNEXTLINE(misc-no-recursion): no deeper than `quick_ones`
const Placed* access_before(const std::vector<Placed>& listing, int64_t at, int quick_ones) {
  const Placed* found = nullptr;
  for (const Placed& each : listing) {
    const bool jumps = each.kind == Instruction::kJump || each.kind == Instruction::kBranch;
    if (!(each.end() == at && each.kind != Instruction::kJump) &&
        !(jumps && each.end() + each.jump == at))
      continue;
    const Placed* access = each.memory ? &each
                           : quick_ones > 0 && each.kind != Instruction::kOther &&
                                   each.kind != Instruction::kSystemCall
                               ? access_before(listing, each.start, quick_ones - 1)
                               : nullptr;
    if (access != nullptr && !changes_address(each, *access->memory) &&
        (found == nullptr || access->stores))
      found = access;
  }
  return found;
}

// Appends a way from `at` back to the loop's start that has only instructions of known meaning.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than kLongestSpinLoop
bool close_loop(const CodeBytes& code, int64_t at, std::vector<Placed>& loop,
                std::set<int64_t>& seen) {
  if (!loop.empty() && at == loop[0].start) return true;
  if (loop.size() == kLongestSpinLoop || !seen.insert(at).second) return false;
  const auto next = decode_at(code, at);
  if (!next || next->kind == Instruction::kOther || next->kind == Instruction::kSystemCall)
    return false;
  loop.push_back(*next);
  const bool jumps = next->kind == Instruction::kJump || next->kind == Instruction::kBranch;
  if ((jumps && close_loop(code, next->end() + next->jump, loop, seen)) ||
      (next->kind != Instruction::kJump && close_loop(code, next->end(), loop, seen)))
    return true;
  loop.pop_back();
  return false;
}

// Follows the values through a few rounds of a loop.
class Rounds {
 public:
  explicit Rounds(const std::vector<Placed>& loop) : loop_(loop) {
    for (const Placed& each : loop) {
      if (each.stores && is_local(each)) locals_[each.memory->displacement];
    }
  }

  // Whether it goes round until memory changes, and does nothing else but count.
  bool only_waits() {
    constexpr int kRoundsToSettle = 3;
    std::vector<Value> before(loop_.size());
    for (int round = 0; round < kRoundsToSettle; ++round)
      std::ranges::transform(loop_, before.begin(), [&](const Placed& each) { return run(each); });
    bool waits = false;
    for (size_t i = 0; i < loop_.size(); ++i) {
      const Placed& each = loop_[i];
      const bool swaps_in_what_it_read =
          each.kind == Instruction::kExchange && sources_of(each).is_loaded;
      const Value value = run(each);
      const bool varies = value.depth > before[i].depth;
      const bool uses_memory = each.memory && local_of(each) == nullptr;
      if (swaps_in_what_it_read ||
          (varies && (uses_memory || each.kind == Instruction::kCompute)) ||
          (uses_memory && each.stores && each.kind != Instruction::kExchange))
        return false;
      waits = waits || (each.kind == Instruction::kBranch && value.is_loaded && !varies);
    }
    return waits;
  }

 private:
  struct Value {
    int depth = 0;  // of the operations that led to it, which grows if it depends on itself
    bool is_loaded = false;

    void add(Value other) { *this = {std::max(depth, other.depth), is_loaded || other.is_loaded}; }
  };

  static bool is_local(const Placed& each) {
    return (each.uses_stack_pointer || each.uses_frame_pointer) &&
           each.memory->index == kNoRegister && each.kind != Instruction::kExchange;
  }

  // Unoptimised code keeps on the stack what would be in registers.
  Value* local_of(const Placed& each) {
    const auto found = is_local(each) ? locals_.find(each.memory->displacement) : locals_.end();
    return found != locals_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] Value sources_of(const Placed& each) const {
    Value value;
    for (size_t number = 0; number < registers_.size(); ++number) {
      if ((each.sources >> number & 1) != 0) value.add(registers_[number]);
    }
    return value;
  }

  Value run(const Placed& each) {
    if (each.kind == Instruction::kBranch) return each.sources != 0 ? sources_of(each) : flags_;
    Value value = each.kind != Instruction::kExchange ? sources_of(each) : Value{};
    Value* local = local_of(each);
    if (local != nullptr) {
      if (!each.stores || each.kind != Instruction::kMove) value.add(*local);
    } else if (each.memory) {
      value.is_loaded = true;
      for (const int number : {each.memory->base, each.memory->index}) {
        if (number != kNoRegister) value.add(registers_[number]);
      }
    }
    const bool computes = each.kind >= Instruction::kCompare && each.kind <= Instruction::kExchange;
    // A copy is the same value, unless it is looked up by it.
    if (computes || (each.memory && local == nullptr)) ++value.depth;
    if (each.target != kNoRegister) registers_[each.target] = value;
    if (local != nullptr && each.stores) *local = value;
    if (computes && !each.keeps_flags) flags_ = value;
    return value;
  }

  const std::vector<Placed>& loop_;
  std::array<Value, kMostRegisters> registers_{};
  std::map<int64_t, Value> locals_;  // those that the loop writes, by their place in the frame
  Value flags_;
};

// Whether one of the next few instructions is such, if no branch is taken.
template <class Test>
bool comes_soon(const CodeBytes& code, int64_t at, Test test) {
  std::optional<Placed> next = decode_at(code, at);
  for (int count = 0; next && count < kNearby; ++count) {
    if (test(*next)) return true;
    next = decode_at(code, next->end() + (next->kind == Instruction::kJump ? next->jump : 0));
  }
  return false;
}

// Setting up registers does not count.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than `count` times the code's length
bool may_swap_within(const CodeBytes& code, int64_t at, int count) {
  const auto next = count > 0 ? decode_at(code, at) : std::nullopt;
  if (!next || next->kind == Instruction::kOther || next->kind == Instruction::kSystemCall)
    return false;
  const bool jumps = next->kind == Instruction::kJump || next->kind == Instruction::kBranch;
  if (next->kind != Instruction::kNothing && (next->kind != Instruction::kMove || next->memory))
    --count;
  return next->kind == Instruction::kExchange ||
         (jumps && may_swap_within(code, next->end() + next->jump, count)) ||
         (next->kind != Instruction::kJump && may_swap_within(code, next->end(), count));
}

CodeFacts::Loop loop_at(const CodeBytes& code, int64_t at) {
  std::vector<Placed> loop;
  std::set<int64_t> seen;
  if (!close_loop(code, at, loop, seen) || !Rounds(loop).only_waits()) return CodeFacts::kNone;
  const auto swaps = [](const Placed& each) { return each.kind == Instruction::kExchange; };
  if (std::ranges::any_of(loop, swaps)) return CodeFacts::kTriesLock;
  uint32_t loaded = 0;
  for (const Placed& each : loop)
    loaded |= each.memory && each.target != kNoRegister ? 1U << each.target : 0;
  // One that swaps in what it has made of the value takes an item, and no lock.
  const auto swaps_from = [&](int64_t from) {
    return comes_soon(code, from, [&, derived = loaded](const Placed& each) mutable {
      const bool is_derived = (each.sources & derived) != 0;
      if (each.target != kNoRegister && !each.memory)
        derived = (derived & ~(1U << each.target)) | (is_derived ? 1U << each.target : 0);
      return swaps(each) && !is_derived;
    });
  };
  const bool leads_to_swap = std::ranges::any_of(loop, [&](const Placed& each) {
    return each.kind == Instruction::kBranch &&
           (swaps_from(each.end()) || swaps_from(each.end() + each.jump));
  });
  return leads_to_swap ? CodeFacts::kSpinsForLock : CodeFacts::kSpins;
}

// With a relative operand counted from `at`.
std::optional<MemoryOperand> memory_of(const Placed& instruction, int64_t at) {
  std::optional<MemoryOperand> memory = instruction.memory;
  if (memory && memory->is_relative) memory->displacement += instruction.end() - at;
  return instruction.uses_stack_pointer ? std::nullopt : memory;
}

}  // namespace

CodeFacts describe_code(std::string_view bytes, size_t at, const InstructionSet& set) {
  const CodeBytes code{bytes, set};
  const auto place = static_cast<int64_t>(at);
  CodeFacts facts{.loop = loop_at(code, place)};
  const std::vector<Placed> listing = listing_of(code, place);
  const Placed* slow = access_before(listing, place, kQuickOnesAfterSlow);
  for (const Placed& each : listing) {
    if (each.end() == place) facts.follows_system_call = each.kind == Instruction::kSystemCall;
    // A store that finds the queue of stores full has not begun.
    if (each.start == place && each.stores && slow == nullptr) slow = &each;
  }
  if (facts.follows_system_call && may_swap_within(code, place, kNearby))
    facts.loop = CodeFacts::kSleepsForLock;
  if (slow != nullptr) {
    facts.memory = memory_of(*slow, place);
    facts.access_at = slow->start - place;
  }
  facts.writes = facts.memory && comes_soon(code, slow->start, [&](const Placed& each) {
                   return each.stores && memory_of(each, place) == facts.memory;
                 });
  return facts;
}

}  // namespace perfwrap::agent
