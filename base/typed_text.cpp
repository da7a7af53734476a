#include "base/typed_text.h"

namespace perfwrap {
namespace {

// Only a format and numbers are formatted, and neither holds a control character.
constexpr char kPlaceMark = '\x01';

Text of_words(TextKind kind, Strings words) {
  Piece piece{kind};
  piece.set_words(std::move(words));
  Text text;
  text.add(std::move(piece));
  return text;
}

}  // namespace

void Text::add(Piece piece) {
  if (piece.kind == TextKind::Prose && !empty() && pieces.back().kind == piece.kind) {
    pieces.back().text += piece.text;
  } else if (!piece.text.empty()) {
    pieces.push_back(std::move(piece));
  }
}

Text& Text::operator+=(const Text& more) {
  for (const Piece& piece : more.pieces) add(piece);
  return *this;
}

std::string Text::plain() const {
  std::string all;
  for (const Piece& piece : pieces) all += piece.text;
  return all;
}

Text as_arguments(Strings words) {
  return of_words(TextKind::Argument, std::move(words));
}

Text as_command(Strings words) {
  return of_words(TextKind::Command, std::move(words));
}

Strings plain(const Texts& texts) {
  Strings all;
  for (const Text& text : texts) all.push_back(text.plain());
  return all;
}

std::string typed_text::mark_of(size_t place) {
  return {kPlaceMark, static_cast<char>(place)};
}

Text typed_text::fill(std::string_view marked, std::span<const Text> texts) {
  Text text;
  for (size_t at = 0; (at = marked.find(kPlaceMark)) != std::string_view::npos;) {
    text += Text(TextKind::Prose, marked.substr(0, at)) + texts[marked[at + 1]];
    marked.remove_prefix(at + 2);
  }
  return text + Text(TextKind::Prose, marked);
}

}  // namespace perfwrap
