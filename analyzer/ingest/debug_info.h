// The DWARF of one binary, also from a separate debug file: lines, and calls that were inlined.
#pragma once

#include "analyzer/ingest/recording.h"

struct Dwfl_Module;

namespace perfwrap::ingest {

struct SourceScope {
  SourcePlace place;       // the line is that of the next scope's call, if there is one
  std::string short_name;  // without its namespace, class or module
};

class DebugInfo {
 public:
  explicit DebugInfo(Dwfl_Module* module);

  // The function, and then those that were inlined into it. None without debug information.
  std::vector<SourceScope> scopes_at(uint64_t address);

  // Of a unit or a function, which goes by its offset in .debug_info.
  struct Range {
    uint64_t start = 0, end = 0, offset = 0;
  };
  struct Unit {
    std::vector<Range> functions;              // by start
    std::map<uint64_t, std::string> prefixes;  // "solver::", by the offset of each function
  };

 private:
  Dwfl_Module* module_;
  // libdw's own lookups need an index that clang does not write, and read a whole unit each time.
  std::vector<Range> unit_ranges_;
  std::map<uint64_t, Unit> units_;
};

}  // namespace perfwrap::ingest
