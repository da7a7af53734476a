// Finds CPython in a process, be it linked statically or as libpython, and tells its version.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "preload/agent/memory_map.h"
#include "preload/agent/python/layout.h"

namespace perfwrap::agent::python {

struct Span {
  uint64_t start = 0, bytes = 0;
};

// Addresses are the process's.
struct Runtime {
  Layout layout;
  uint64_t address = 0, code_type = 0;
  uint64_t loop_start = 0, loop_bytes = 0;  // the function that executes bytecode

  std::vector<Span> formatters;  // functions that make text of a value, or write it

  [[nodiscard]] bool is_in_loop(uint64_t at) const { return at - loop_start < loop_bytes; }
  [[nodiscard]] bool formats_at(uint64_t at) const {
    return std::ranges::any_of(formatters, [&](Span each) { return at - each.start < each.bytes; });
  }
};

struct NoPython {};
struct Unreadable {
  std::string why;
};

class Binaries {
 public:
  std::variant<NoPython, Unreadable, Runtime> find(int pid, const MemoryMap& map);

  // Addresses count from the start of the file's first mapping; 0 is a missing symbol.
  struct Symbols {
    uint64_t runtime = 0, code_type = 0, version = 0, loop_start = 0, loop_bytes = 0;
    bool has_3_9_api = false, has_3_10_api = false;
    std::vector<Span> formatters;
  };

 private:
  std::optional<Symbols> symbols_of(const std::string& path);

  std::map<std::pair<uint64_t, uint64_t>, Symbols> by_inode_;
};

}  // namespace perfwrap::agent::python
