#include <algorithm>

#include "report/render/page/page.h"

namespace perfwrap::render {
namespace {

// Longer than any run of backticks in the text.
std::string fence_for(std::string_view text, size_t least) {
  std::string fence(least, '`');
  while (contains(text, fence)) fence += '`';
  return fence;
}

bool is_letter_or_digit(char c) {
  return isalnum(static_cast<unsigned char>(c)) != 0;
}

// Whether some dialect would make markup of it: emphasis, a tag, a link, a mention, maths or an
// emoji.
bool is_markup(std::string_view word, bool starts_line) {
  if (word.find_first_of("\\`*[]<>&|~$@#{}^") != std::string_view::npos || contains(word, "://") ||
      contains(word, "www.") || std::ranges::count(word, ':') > 1)
    return !word.empty() && word.find_first_not_of("0123456789:") != std::string_view::npos;
  for (size_t at = 0; (at = word.find('_', at)) != std::string_view::npos; ++at) {
    if (at == 0 || at + 1 == word.size() || !is_letter_or_digit(word[at - 1]) ||
        !is_letter_or_digit(word[at + 1]))
      return true;
  }
  // A list's marker, a rule, or the line under a heading.
  const size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
  return starts_line &&
         (word.find_first_not_of("-+=") == std::string_view::npos ||
          (digits > 0 && (word.substr(digits) == "." || word.substr(digits) == ")")));
}

// Code spans keep a word as it is in every dialect, and read better unrendered than backslashes do.
std::string inline_text(const std::string& text, bool starts_line) {
  const std::string shown = printable(text);
  Strings words;
  for (const std::string_view word : split(shown, ' ')) {
    if (!is_markup(word, starts_line && words.empty())) {
      words.emplace_back(word);
      continue;
    }
    const std::string fence = fence_for(word, 1);
    const char* blank = contains(word, "`") ? " " : "";
    words.push_back(join({fence, std::string(word), fence}, blank));
  }
  return join(words, " ");
}

std::string table_row(const Strings& cells) {
  std::string out = "|";
  for (const std::string& cell : cells) {
    out += ' ';
    for (const char c : inline_text(cell, false)) out += c == '|' ? "\\|" : std::string(1, c);
    out += " |";
  }
  return out + "\n";
}

struct MarkdownWriter {
  std::string operator()(const Heading& heading) const {
    return std::string(heading.level, '#') + " " + inline_text(heading.text, false) + "\n";
  }
  std::string operator()(const Paragraph& paragraph) const {
    return (paragraph.lead.empty() ? "" : "**" + inline_text(paragraph.lead, false) + "** ") +
           inline_text(paragraph.text, paragraph.lead.empty()) + "\n";
  }
  std::string operator()(const Code& code) const {
    const std::string fence = fence_for(code.text, 3) + "\n";
    std::string out = fence;
    for (const std::string_view line : lines_of(code.text)) out += printable(line) + "\n";
    return out + fence;
  }
  std::string operator()(const List& list) const {
    std::string out;
    for (const std::string& item : list.items) out += "- " + inline_text(item, true) + "\n";
    return out;
  }
  std::string operator()(const Table& table) const {
    std::string out = table_row(table.header) + "|";
    for (size_t i = 0; i < table.header.size(); ++i)
      out += i >= table.first_figure ? "--:|" : "---|";
    out += "\n";
    for (const Strings& cells : table.rows) out += table_row(cells);
    return out;
  }
  std::string operator()(const Figure& /*figure*/) const { return ""; }
};

}  // namespace

std::string markdown(const Page& page) {
  const MarkdownWriter writer;
  std::string out = writer(Heading{page.title, 1}) + "\n" + writer(Paragraph{page.verdict});
  for (const Block& block : page.blocks) {
    if (const std::string text = std::visit(writer, block); !text.empty()) out += "\n" + text;
  }
  return out;
}

}  // namespace perfwrap::render
