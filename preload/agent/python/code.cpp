#include "preload/agent/python/code.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace perfwrap::agent::python {
namespace {

constexpr uint64_t kLongestText = 4096, kLongestLineTable = 1 << 20;

void append_utf8(std::string& text, uint32_t point) {
  // A file name's bytes that are not UTF-8 stand as lone surrogates.
  if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
    text += static_cast<char>(point);
    return;
  }
  const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80 >> more | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
}

std::optional<std::string> read_text(RemoteMemory& memory, const Layout& layout, uint64_t address) {
  const uint64_t length = memory.pointer(address + layout.text_length);
  const auto state = memory.read<uint32_t>(address + layout.text_state);
  const uint32_t width = state >> layout.kind_bit & 7;
  if (length > kLongestText || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  if ((state >> layout.compact_bit & 1) == 0) return "?";  // a subclass of str
  const bool ascii = (state >> layout.ascii_bit & 1) != 0;
  const std::string points =
      memory.bytes(address + (ascii ? layout.ascii_data : layout.compact_data), length * width);
  std::string text;
  for (size_t at = 0; at < points.size(); at += width) {
    uint32_t point = 0;
    memcpy(&point, &points[at], width);
    append_utf8(text, point);
  }
  return text;
}

std::optional<Code> read_strings(RemoteMemory& memory, const Layout& layout, const CodeKey& key) {
  auto name = read_text(memory, layout, key.name);
  auto file = read_text(memory, layout, key.file);
  const uint64_t size = memory.pointer(key.lines + layout.bytes_size);
  if (!name || !file) return std::nullopt;
  Code code{key, std::move(*name), std::move(*file),
            memory.bytes(key.lines + layout.bytes_data, size <= kLongestLineTable ? size : 0)};
  return memory.failed() ? std::nullopt : std::optional(std::move(code));
}

void find_instructions(RemoteMemory& memory, const Layout& layout, uint64_t address, Code& code) {
  if (layout.code_bytes >= 0) {
    const uint64_t bytes = memory.pointer(address + layout.code_bytes);
    code.instructions = bytes + layout.bytes_data;
    code.instruction_bytes = memory.pointer(bytes + layout.bytes_size);
  } else {
    code.instructions = address + layout.code_instructions;
    code.instruction_bytes = kInstructionBytes * memory.pointer(address + layout.bytes_size);
  }
}

// "train.<locals>.Agent.act" is a method of Agent.
std::string class_of(RemoteMemory& memory, const Layout& layout, uint64_t address) {
  if (layout.code_qualified_name < 0) return "";
  const std::string qualified =
      read_text(memory, layout, memory.pointer(address + layout.code_qualified_name)).value_or("");
  const auto parts = split(qualified, '.');
  const std::string_view outer = parts.size() > 1 ? parts[parts.size() - 2] : "";
  return std::string(outer.starts_with('<') ? "" : outer);
}

// A freed object keeps its type. Its reference count is 0, or the allocator's link to the next free
// block. From 3.14 on, the top 16 bits are flags.
bool is_referenced(uint64_t first_word) {
  return static_cast<uint32_t>(first_word) != 0 && static_cast<uint16_t>(first_word >> 32) == 0;
}

// Pairs of a step in bytes and a signed step in lines. In 3.9 a pair says where the next line
// starts; in 3.10 it says how long a stretch is, and -128 is a stretch without a line.
int64_t line_in_pairs(bool stretches, std::string_view table, int64_t line, int64_t offset) {
  for (int64_t end = 0; table.size() >= 2; table.remove_prefix(2)) {
    end += static_cast<uint8_t>(table[0]);
    const int step = static_cast<int8_t>(table[1]);  // NOLINT(bugprone-signed-char-misuse)
    const bool has_line = !stretches || step != INT8_MIN;
    if (end > offset) return !has_line ? 0 : stretches ? line + step : line;
    if (has_line) line += step;
  }
  return stretches ? 0 : line;
}

// Groups of six bits, lowest first, with the sign in the lowest bit of all.
int64_t signed_number(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 6); ++i) {
    value |= uint64_t{static_cast<uint8_t>(bytes[i]) & 63U} << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return static_cast<int64_t>(value >> 1) * ((value & 1) != 0 ? -1 : 1);
}

// From 3.11 on. Only an entry's first byte has the top bit set, beside its form and its length.
int64_t line_in_locations(std::string_view table, int64_t line, int64_t offset) {
  constexpr int kSameLine = 10, kFirstWithNumber = 13, kNoLine = 15;
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<uint8_t>(table[at]);
    if (first < 0x80) continue;
    const int form = first >> 3 & 15;
    if (form > kSameLine && form != kNoLine) {
      line += form < kFirstWithNumber ? form - kSameLine : signed_number(table.substr(at + 1));
    }
    end += 2 * ((first & 7) + 1);
    if (end > offset) return form == kNoLine ? 0 : line;
  }
  return 0;
}

}  // namespace

std::optional<CodeKey> read_code_key(RemoteMemory& memory, const Runtime& runtime,
                                     uint64_t address) {
  const Layout& layout = runtime.layout;
  if (memory.pointer(address + layout.object_type) != runtime.code_type) return std::nullopt;
  if (!is_referenced(memory.pointer(address))) return std::nullopt;
  const CodeKey key{memory.pointer(address + layout.code_name),
                    memory.pointer(address + layout.code_file),
                    memory.pointer(address + layout.code_lines),
                    memory.read<int32_t>(address + layout.code_first_line)};
  return memory.failed() ? std::nullopt : std::optional(key);
}

std::optional<Code> read_code(int pid, const Runtime& runtime, uint64_t address) {
  // The object holds its strings, so those read between two sights of it are its own. They are read
  // twice because a loop may free it and make another in the same place meanwhile.
  std::array<std::optional<Code>, 2> reads;
  for (std::optional<Code>& code : reads) {
    RemoteMemory memory(pid);
    const auto key = read_code_key(memory, runtime, address);
    if (key) code = read_strings(memory, runtime.layout, *key);
    if (!code) return std::nullopt;
    find_instructions(memory, runtime.layout, address, *code);
    code->class_name = class_of(memory, runtime.layout, address);
  }
  RemoteMemory memory(pid);
  const bool held =
      reads[0] == reads[1] && read_code_key(memory, runtime, address) == reads[0]->key;
  return held ? reads[0] : std::nullopt;
}

int line_at(int minor_version, std::string_view table, int first_line, int64_t offset) {
  if (offset < 0) return first_line;  // the frame has not started
  const int64_t line = minor_version >= 11
                           ? line_in_locations(table, first_line, offset)
                           : line_in_pairs(minor_version == 10, table, first_line, offset);
  return line > 0 && line <= INT32_MAX ? static_cast<int>(line) : 0;
}

}  // namespace perfwrap::agent::python
