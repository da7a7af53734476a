// A CPython code object: its name, its file, and the line of each instruction.
#pragma once

#include <optional>
#include <string>

#include "preload/agent/python/binary.h"
#include "preload/agent/remote_memory.h"

namespace perfwrap::agent::python {

inline constexpr int64_t kInstructionBytes = 2;

// CPython reuses the address of a code object that it has freed, but not with all of these.
struct CodeKey {
  uint64_t name = 0, file = 0, lines = 0;
  int first_line = 0;
  bool operator==(const CodeKey&) const = default;
};

struct Code {
  CodeKey key;
  std::string name, file, lines;
  std::string class_name;                            // of a method, from 3.11 on
  uint64_t instructions = 0, instruction_bytes = 0;  // where they lie
  bool operator==(const Code&) const = default;
};

// Nothing if there is no live code object at the address.
std::optional<CodeKey> read_code_key(RemoteMemory& memory, const Runtime& runtime,
                                     uint64_t address);
// Nothing if the object changed while it was read: the strings of a freed one hold other text.
std::optional<Code> read_code(int pid, const Runtime& runtime, uint64_t address);

// The line of the instruction `offset` bytes into the code, or 0 if it has none.
int line_at(int minor_version, std::string_view table, int first_line, int64_t offset);

}  // namespace perfwrap::agent::python
