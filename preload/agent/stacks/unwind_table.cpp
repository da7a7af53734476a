#include "preload/agent/stacks/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/auxv.h>

#include <span>

namespace perfwrap::agent {
namespace {

constexpr size_t kMostKnownRules = 8192;

UnwindRule::Expression copy_of(const Dwarf_Op* operations, size_t count) {
  UnwindRule::Expression copy;
  for (const Dwarf_Op& each : std::span(operations, count))
    copy.push_back({each.atom, each.number, each.number2});
  return copy;
}

std::optional<UnwindRule::Plain> plain_form(const UnwindRule& rule) {
  const UnwindRule::Operation& base = rule.frame_base[0];
  if (rule.is_outermost || rule.is_signal_frame || base.second > INT32_MAX ||
      !(rule.is_based_on(kStackPointer) || rule.is_based_on(kFramePointer)))
    return std::nullopt;
  UnwindRule::Plain plain{static_cast<uint8_t>(base.first), static_cast<int32_t>(base.second)};
  for (const auto& [number, where] : rule.saved) {
    const auto offset = static_cast<int64_t>(where.back().first);
    if (where.size() != 2 || where[0].code != DW_OP_call_frame_cfa ||
        where[1].code != DW_OP_plus_uconst || offset >= 0 || offset < INT16_MIN)
      return std::nullopt;
    (number == kInstructionPointer
         ? plain.return_address
         : plain.saved[std::ranges::find(kCalleeSaved, number) - kCalleeSaved.begin()]) =
        static_cast<int16_t>(offset);
  }
  return plain;
}

// Arm's kernel gives no table for the code that a signal handler returns to. It has put a
// siginfo_t and a ucontext_t on the stack, with the registers in DWARF's order.
UnwindRule arm_signal_rule() {
  constexpr uint64_t kWord = sizeof(uint64_t), kFirstRegister = 128 + 176 + kWord;
  UnwindRule rule{.is_signal_frame = true, .frame_base = {{DW_OP_bregx, kStackPointer}}};
  for (size_t number = 0; number <= kInstructionPointer; ++number) {
    rule.saved.push_back(
        {number, {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, kFirstRegister + number * kWord}}});
  }
  return rule;
}

}  // namespace

bool UnwindRule::is_based_on(size_t number) const {
  return frame_base.size() == 1 && frame_base[0].code == DW_OP_bregx &&
         frame_base[0].first == number;
}

std::optional<size_t> UnwindRule::link_register() const {
  if (is_outermost || plain || saved.empty()) return std::nullopt;
  const Operation& last = saved.back().second.back();
  return last.code == DW_OP_regx ? std::optional(last.first) : std::nullopt;
}

UnwindTable::UnwindTable(const File& file) {
  elf_version(EV_CURRENT);
  open(elf_begin(file.fd(), ELF_C_READ, nullptr));
}

UnwindTable UnwindTable::of_vdso() {
  UnwindTable table;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number
  auto* header = reinterpret_cast<Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return table;
  // Its section headers come last.
  static std::string image(reinterpret_cast<char*>(header),
                           header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
  elf_version(EV_CURRENT);
  table.open(elf_memory(image.data(), image.size()));
  using namespace std::string_view_literals;
  constexpr std::string_view kSigreturn =
      "\x68\x11\x80\xd2\x01\x00\x00\xd4"sv;  // mov x8, 139; svc 0
  if (const size_t at = image.find(kSigreturn); kIsArm && at != std::string::npos)
    table.sigreturn_offset_ = at;
  return table;
}

void UnwindTable::open(Elf* elf) {
  const std::shared_ptr<Elf> owner(elf, elf_end);
  if (!kCanUnwind || elf == nullptr || gelf_getclass(elf) != ELFCLASS64) return;
  GElf_Phdr part{};
  for (int i = 0; gelf_getphdr(elf, i, &part) != nullptr; ++i) {
    if (part.p_type == PT_LOAD) segments_.push_back({part.p_offset, part.p_filesz, part.p_vaddr});
  }
  if (Dwarf_CFI* rules = dwarf_getcfi_elf(elf))
    rules_.reset(rules, [owner](Dwarf_CFI* each) { dwarf_cfi_end(each); });
  elf_cntl(elf, ELF_C_FDDONE);
}

std::optional<uint64_t> UnwindTable::address_of(uint64_t file_offset) const {
  for (const Segment& part : segments_) {
    if (file_offset - part.offset < part.size) return part.address + (file_offset - part.offset);
  }
  return std::nullopt;
}

std::optional<UnwindRule> UnwindTable::read_rule(uint64_t address) const {
  Dwarf_Frame* raw = nullptr;
  if (!rules_ || dwarf_cfi_addrframe(rules_.get(), address, &raw) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(raw, free);
  UnwindRule rule;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  const int return_column = dwarf_frame_info(raw, &rule.start, nullptr, &rule.is_signal_frame);
  if (return_column < 0 || dwarf_frame_cfa(raw, &operations, &count) != 0 || count == 0)
    return std::nullopt;
  rule.frame_base = copy_of(operations, count);
  std::array<Dwarf_Op, 3> room{};
  const auto add = [&](size_t number) {
    const int column = number == kInstructionPointer ? return_column : static_cast<int>(number);
    if (dwarf_frame_register(raw, column, room.data(), &operations, &count) != 0) return false;
    if (count > 0) rule.saved.emplace_back(number, copy_of(operations, count));
    return true;
  };
  if (!std::ranges::all_of(kCalleeSaved, add) || !add(kInstructionPointer)) return std::nullopt;
  // libdw gives null for a register that is unchanged, and an empty list for one that is undefined.
  if (kIsArm && operations == nullptr)
    rule.saved.push_back(
        {kInstructionPointer, {{DW_OP_regx, static_cast<uint64_t>(return_column)}}});
  rule.is_outermost = rule.saved.empty() || rule.saved.back().first != kInstructionPointer;
  rule.plain = plain_form(rule);
  return rule;
}

const UnwindRule* UnwindTable::rule_at(uint64_t file_offset) {
  // As a return address it is looked up one byte earlier.
  if (sigreturn_offset_ && file_offset + 1 - *sigreturn_offset_ <= sizeof(uint64_t)) {
    static const UnwindRule signal_rule = arm_signal_rule();
    return &signal_rule;
  }
  if (known_.size() > kMostKnownRules) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(file_offset);
  if (const auto address = is_new ? address_of(file_offset) : std::nullopt)
    entry->second = read_rule(*address);
  return entry->second ? &*entry->second : nullptr;
}

// Only between "push rbp" and "mov rbp, rsp" is the frame's base two words above the stack pointer.
std::optional<uint64_t> UnwindTable::distance_to_prologue(uint64_t file_offset) {
  constexpr int kMostRules = 64;
  const auto address = address_of(file_offset);
  if (!address) return std::nullopt;
  uint64_t at = *address;
  for (int count = 0; count < kMostRules; ++count) {
    const UnwindRule* rule = rule_at(file_offset - (*address - at));
    if (rule == nullptr || rule->start > at) break;
    if (rule->is_based_on(kStackPointer) && rule->frame_base[0].second == 2 * sizeof(uint64_t))
      return *address - at - 1;
    at = rule->start - 1;
  }
  return std::nullopt;
}

}  // namespace perfwrap::agent
