// Stores each function's name, source file and module once, as it is first met.
#pragma once

#include <map>

#include "report/db/rows.h"

namespace perfwrap::db {

// Each gives kNone for an empty name.
class SymbolWriter {
 public:
  explicit SymbolWriter(const Database& database)
      : symbol_rows_(database), file_rows_(database), module_rows_(database) {}

  SymbolId symbol(const std::string& name) {
    if (name.empty()) return kNone;
    const auto [entry, is_new] = symbols_.try_emplace(name, count_of(symbols_));
    if (is_new) symbol_rows_.add({.id = entry->second, .name = name});
    return entry->second;
  }

  SourceFileId file(const std::string& path) {
    if (path.empty()) return kNone;
    const auto [entry, is_new] = files_.try_emplace(path, count_of(files_));
    if (is_new) file_rows_.add({.id = entry->second, .path = path});
    return entry->second;
  }

  ModuleId module(const std::string& path, int64_t bytes, int64_t modified_s) {
    if (path.empty()) return kNone;
    const auto [entry, is_new] =
        modules_.try_emplace({path, bytes, modified_s}, count_of(modules_));
    if (is_new)
      module_rows_.add(
          {.id = entry->second, .path = path, .bytes = bytes, .modified_s = modified_s});
    return entry->second;
  }

 private:
  Inserter<row::Symbols> symbol_rows_;
  Inserter<row::SourceFiles> file_rows_;
  Inserter<row::Modules> module_rows_;
  std::map<std::string, SymbolId> symbols_;
  std::map<std::string, SourceFileId> files_;
  std::map<std::tuple<std::string, int64_t, int64_t>, ModuleId> modules_;
};

}  // namespace perfwrap::db
