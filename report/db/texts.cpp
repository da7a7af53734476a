#include "report/db/texts.h"

#include "report/db/json_text.h"

namespace perfwrap::db {

std::string TextWriter::add(const Text& text) {
  std::vector<Strings> pieces;
  for (const Piece& piece : text.pieces) {
    Strings& cells = pieces.emplace_back(piece.words);
    cells.insert(cells.begin(),
                 {std::string(kTextKindNames[static_cast<size_t>(piece.kind)]), piece.text});
  }
  if (!text.empty()) rows_.add({.sentence = text.plain(), .pieces = to_json_text(pieces)});
  return text.plain();
}

TextReader::TextReader(const Database& database) {
  for (const row::TypedTexts& row : select<row::TypedTexts>(database)) {
    Text text;
    for (const Strings& cells : lists_from_json(row.pieces)) {
      if (cells.size() < 2) continue;
      text.add({enum_named(kTextKindNames, cells[0], TextKind::Value),
                cells[1],
                {cells.begin() + 2, cells.end()}});
    }
    if (text.plain() == row.sentence) texts_.emplace(row.sentence, std::move(text));
  }
}

Text TextReader::typed(const std::string& sentence) const {
  const auto found = texts_.find(sentence);
  return found != texts_.end() ? found->second : sentence;
}

}  // namespace perfwrap::db
