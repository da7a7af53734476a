#include "report/render/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace perfwrap::render {
namespace {

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

// The letter that `text` starts with.
std::string_view first_letter(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  return text.substr(0, size);
}

// As many whole letters as fit.
std::string_view start_of(std::string_view text, size_t columns) {
  size_t size = 0;
  for (size_t used = 0; size < text.size();) {
    const std::string_view letter = first_letter(text.substr(size));
    if ((used += columns_of(letter)) > columns) break;
    size += letter.size();
  }
  return text.substr(0, size);
}

// What cannot be broken: a letter or an escape, and the quote that is open after it.
struct Atom {
  std::string text;
  std::string_view quote;
};
using Word = std::vector<Atom>;

std::vector<Word> shell_words_of(std::string_view line) {
  std::vector<Word> words(1);
  for (std::string_view quote; !line.empty();) {
    std::string_view piece = first_letter(line);
    if (piece == "\\" && quote != "'") {
      piece = line.substr(0, line.starts_with("\\x") ? 4 : 2);
    } else if (quote.empty() && line.starts_with("$'")) {
      piece = line.substr(0, 2);
    }
    line.remove_prefix(piece.size());
    if (piece == " " && quote.empty()) {
      words.emplace_back();
      continue;
    }
    std::string text = in_locale(piece);
    if (text != piece && quote != "$'") text = fmt::format("{0}$'{1}'{0}", quote, text);
    if (quote.empty() && (piece == "'" || piece == "\"" || piece == "$'")) {
      quote = piece;
    } else if (!quote.empty() && piece == quote.substr(quote.size() - 1)) {
      quote = {};
    }
    words.back().push_back({text, quote});
  }
  return words;
}

size_t word_columns(const Word& word) {
  size_t columns = 0;
  for (const Atom& atom : word) columns += columns_of(atom.text);
  return columns;
}

// An option, which may be followed by its value.
bool may_take_value(const Word& word) {
  return !word.empty() && word[0].text == "-" &&
         std::ranges::none_of(word, [](const Atom& atom) { return atom.text == "="; });
}

}  // namespace

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* value = getenv(name);
    if (value == nullptr || *value == 0) continue;
    return contains(lower_case(value), "utf-8") || contains(lower_case(value), "utf8");
  }
  return false;
}

std::string in_locale(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii) || locale_is_utf8()) return std::string(text);
  std::string out;
  for (const char byte : text)
    out += is_ascii(byte) ? std::string(1, byte) : fmt::format("\\x{:02x}", byte & 0xff);
  return out;
}

std::string on_terminal(std::string_view text) {
  return in_locale(printable(text));
}

size_t columns_of(std::string_view text) {
  constexpr unsigned char kFirstWideLead = 0xe3;  // U+3000
  size_t columns = 0;
  for (const unsigned char byte : text)
    columns += byte >= kFirstWideLead ? 2 : (byte & 0xc0) != 0x80 ? 1 : 0;
  return columns;
}

std::string cell_of(std::string_view text, size_t columns) {
  std::string cell = on_terminal(text);
  if (columns_of(cell) > columns) {
    const std::string head = std::string(start_of(cell, (columns - 2) / 2)) + "..";
    std::string_view tail = cell;
    tail.remove_prefix(start_of(cell, columns_of(cell) - (columns - columns_of(head))).size());
    while (columns_of(head) + columns_of(tail) > columns)
      tail.remove_prefix(first_letter(tail).size());
    cell = head + std::string(tail);
  }
  return cell + std::string(columns - columns_of(cell), ' ');
}

std::string bar_cells(int64_t count, bool filled) {
  const char* cell = locale_is_utf8() ? (filled ? "█" : "░") : (filled ? "#" : ".");
  return join(Strings(std::max<int64_t>(count, 0), cell), "");
}

std::string paragraph(const std::string& lead, const std::string& text, size_t columns) {
  const std::string shown = on_terminal(text);
  const size_t indent = std::min(columns_of(lead), columns / 2);
  const std::string line_break = "\n" + std::string(indent, ' ');
  std::string out = lead;
  size_t column = columns_of(lead);
  bool is_first = true;
  for (std::string_view word : split(shown, ' ')) {
    if (!std::exchange(is_first, false)) {
      const bool fits = column + 1 + columns_of(word) <= columns;
      out += fits ? " " : line_break;
      column = fits ? column + 1 : indent;
    }
    while (column + columns_of(word) > columns) {
      const std::string_view part = start_of(word, columns - std::min(column, columns));
      out += std::string(part) + line_break;
      word.remove_prefix(part.size());
      column = indent;
    }
    out += word;
    column += columns_of(word);
  }
  return out + "\n";
}

std::string shell_word(std::string_view word) {
  std::string out;
  for (const Word& each : shell_words_of(shell_quote(word))) {
    for (const Atom& atom : each) out += atom.text;
  }
  return out;
}

std::string shell_lines(size_t indent, const std::string& line) {
  constexpr size_t kRoom = kColumns - 2;  // a line may end with " \" or "'\"
  const std::string shown = printable(line);
  const std::vector<Word> words = shell_words_of(shown);
  size_t whole = indent + words.size() - 1;
  for (const Word& word : words) whole += word_columns(word);
  std::string out;
  size_t column = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    size_t needed = word_columns(words[i]);
    if (i + 1 < words.size() && may_take_value(words[i]) && !may_take_value(words[i + 1]) &&
        needed + word_columns(words[i + 1]) < kRoom / 2)
      needed += 1 + word_columns(words[i + 1]);
    size_t blanks = 1;
    if (i == 0 || (whole > kColumns && column + 1 + needed > kRoom)) {
      out += i > 0 ? " \\\n" : "";
      blanks = i > 0 ? indent + 2 : indent;
      if (whole > kColumns && needed <= kRoom) blanks = std::min(blanks, kRoom - needed);
      column = 0;
    }
    out.append(blanks, ' ');
    column += blanks;
    std::string_view quote;
    for (const Atom& atom : words[i]) {
      if (whole > kColumns && column + columns_of(atom.text) > kRoom) {
        out += fmt::format("{}\\\n{}", quote.substr(quote.size() / 2), quote);
        column = quote.size();
      }
      out += atom.text;
      column += columns_of(atom.text);
      quote = atom.quote;
    }
  }
  return out + "\n";
}

bool wants_colour(FILE* stream) {
  const char* refusal = getenv("NO_COLOR");
  const char* terminal = getenv("TERM");
  return refusal == nullptr && terminal != nullptr && std::string_view(terminal) != "dumb" &&
         isatty(fileno(stream)) != 0;
}

std::string inked(const std::string& text, Ink ink, bool colour) {
  if (!colour) return text;
  Strings lines;
  for (const std::string_view line : lines_of(text))
    lines.push_back(fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), line));
  return join(lines, "\n") + (text.ends_with('\n') ? "\n" : "");
}

}  // namespace perfwrap::render
