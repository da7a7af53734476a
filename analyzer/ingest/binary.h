// A program or library on disk, read through libdw. Addresses are the file's own.
#pragma once

#include <memory>

#include "analyzer/ingest/recording.h"

struct Dwfl;
struct Dwfl_Module;

namespace perfwrap::ingest {

class Binary {
 public:
  explicit Binary(const std::string& path);

  // Demangled. Empty where the file is stripped of it.
  std::string function_at(uint64_t address);
  // With the file and line, if there is debug information. Far dearer than the name alone.
  const SourcePlace& place_at(uint64_t address);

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
  std::map<uint64_t, SourcePlace> places_;
};

}  // namespace perfwrap::ingest
