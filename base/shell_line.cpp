#include "base/shell_line.h"

#include <charconv>

namespace perfwrap {
namespace {

// Takes what follows a backslash: xNN, or one character.
char take_escaped(std::string_view& rest) {
  constexpr size_t kHexEscapeSize = 3;
  uint8_t byte = rest[0];
  const bool is_hex =
      rest.size() >= kHexEscapeSize && rest[0] == 'x' &&
      std::from_chars(&rest[1], rest.data() + kHexEscapeSize, byte, 16).ec == std::errc();
  rest.remove_prefix(is_hex ? kHexEscapeSize : 1);
  return static_cast<char>(byte);
}

}  // namespace

Strings words_of_line(std::string_view line) {
  Strings words;
  bool in_word = false;
  bool in_quotes = false;
  bool has_escapes = true;  // as everywhere but in plain quotes
  while (!line.empty()) {
    const char letter = line[0];
    line.remove_prefix(1);
    if (letter == ' ' && !in_quotes) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == '$' && !in_quotes && line.starts_with('\'')) {
      line.remove_prefix(1);
      in_quotes = true;
    } else if (letter == '\'') {
      in_quotes = !in_quotes;
      has_escapes = !in_quotes;
    } else {
      words.back() += letter == '\\' && has_escapes && !line.empty() ? take_escaped(line) : letter;
    }
  }
  return words;
}

}  // namespace perfwrap
