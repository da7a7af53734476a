// Typed text in report.db. A column holds the plain sentence, which users query, and the table
// typed_texts says what that sentence is made of.
#pragma once

#include <map>

#include "base/typed_text.h"
#include "report/db/rows.h"

namespace perfwrap::db {

class TextWriter {
 public:
  explicit TextWriter(const Database& database) : rows_(database) {}

  // Returns what is to go into the column.
  std::string add(const Text& text);

 private:
  Inserter<row::TypedTexts> rows_;
};

class TextReader {
 public:
  explicit TextReader(const Database& database);

  // A sentence that the table lacks is one Value.
  [[nodiscard]] Text typed(const std::string& sentence) const;

 private:
  std::map<std::string, Text> texts_;
};

// The column fix_text, without the line to paste that ends it.
inline std::string advice_in(const std::string& text, const std::optional<std::string>& paste) {
  return paste && text.ends_with("\n" + *paste) ? text.substr(0, text.size() - paste->size() - 1)
                                                : text;
}

}  // namespace perfwrap::db
