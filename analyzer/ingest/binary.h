// A program or library on disk, read through libdw. Addresses are the file's own.
#pragma once

#include <memory>

#include "analyzer/ingest/debug_info.h"
#include "catalog/symbols.h"

struct Dwfl;

namespace perfwrap::ingest {

class Binary {
 public:
  explicit Binary(const std::string& path);

  // Empty where the file is stripped of it.
  catalog::SourceName function_at(uint64_t address);
  // Far dearer than the name alone.
  std::vector<SourceScope> scopes_at(uint64_t address);

  [[nodiscard]] std::optional<uint64_t> address_of(uint64_t file_offset) const;
  [[nodiscard]] bool follows_pause(uint64_t file_offset) const;

 private:
  struct Symbol {
    uint64_t start = 0, end = 0;
    const char* name = nullptr;
  };

  void read_symbols();

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  std::optional<std::vector<Symbol>> symbols_;  // by start
  std::optional<DebugInfo> debug_info_;
};

// Opens each file once.
class Binaries {
 public:
  // Null if the file is not the one that ran.
  Binary* open(const std::string& path, int64_t bytes, int64_t modified_s);

 private:
  std::map<std::tuple<std::string, int64_t, int64_t>, std::optional<Binary>> binaries_;
};

}  // namespace perfwrap::ingest
