// A binary's .eh_frame, read through libdw: for each address, where the caller's registers are.
// The file may be damaged in any way. It is read once and then closed, never mapped: a mapped file
// that shrinks raises SIGBUS, and an open one cannot be removed from NFS.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "preload/agent/stacks/registers.h"

struct Elf;
struct Dwarf_CFI_s;

namespace perfwrap::agent {

struct UnwindRule {
  struct Operation {
    uint8_t code = 0;  // a DW_OP
    uint64_t first = 0, second = 0;
  };
  using Expression = std::vector<Operation>;

  // Nearly all rules say only this much. It lies here, since the agent's caches are cold each time.
  struct Plain {
    uint8_t base_register = 0;
    int32_t base_offset = 0;
    int16_t return_address = 0;  // from the base
    // From the base, or 0 for one that is where it was.
    std::array<int16_t, kCalleeSaved.size()> saved{};
  };

  std::optional<Plain> plain;
  bool is_signal_frame = false, is_outermost = false;
  Expression frame_base;  // DWARF's CFA: the stack pointer before the call
  // Where registers were saved. The return address comes last, as kInstructionPointer.
  std::vector<std::pair<size_t, Expression>> saved;
  uint64_t start = 0;  // the first address for which it holds

  [[nodiscard]] bool is_based_on(size_t number) const;
  // The register that still holds the return address, as in a function on Arm that calls nothing.
  [[nodiscard]] std::optional<size_t> link_register() const;
};

class UnwindTable {
 public:
  UnwindTable() = default;  // has no rules
  explicit UnwindTable(const File& file);
  // The kernel's own library, which is the same in all 64-bit processes.
  static UnwindTable of_vdso();

  // Null if there is none. Valid until the next call. Costs a microsecond the first time.
  const UnwindRule* rule_at(uint64_t file_offset);
  // For a function on x86-64 that keeps a frame pointer: how many bytes before this offset it was
  // set.
  std::optional<uint64_t> distance_to_prologue(uint64_t file_offset);

 private:
  struct Segment {
    uint64_t offset = 0, size = 0, address = 0;
  };

  void open(Elf* elf);
  [[nodiscard]] std::optional<uint64_t> address_of(uint64_t file_offset) const;
  [[nodiscard]] std::optional<UnwindRule> read_rule(uint64_t address) const;

  std::shared_ptr<Dwarf_CFI_s> rules_;  // which keeps its Elf alive
  std::vector<Segment> segments_;
  std::optional<uint64_t> sigreturn_offset_;  // in the vDSO of Arm
  std::unordered_map<uint64_t, std::optional<UnwindRule>> known_;
};

}  // namespace perfwrap::agent
