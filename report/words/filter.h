// Leaves only harmless words in what is made from a report.db for others. Placeholders become
// kHidden, and so do the arguments and settings that release 1.0 stored and quoted as they were.
#pragma once

#include <map>

#include "report/words/pieces.h"
#include "report/words/replace.h"

namespace perfwrap::db {

class WordFilter {
 public:
  // Learns the settings and titles that the report may quote.
  explicit WordFilter(const Database& database);

  // For each_piece().
  void operator()(Piece& piece) const;
  [[nodiscard]] static Strings command(const Strings& words, bool is_attached = false);
  [[nodiscard]] std::string text(std::string text) const;

 private:
  std::map<std::string, std::string, LongerFirst> replacements_;
  bool is_attached_ = false;
};

}  // namespace perfwrap::db
