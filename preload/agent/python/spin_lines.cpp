#include "preload/agent/python/spin_lines.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "catalog/python.h"

namespace perfwrap::agent::python {
namespace {

constexpr size_t kLongestLoop = 8;  // lines

// Without its comment and its indentation. A # in a string cuts it short, which changes nothing.
std::string_view statement_of(std::string_view line) {
  return trim(line.substr(0, line.find('#')));
}

size_t indent_of(std::string_view line) {
  return statement_of(line).empty() ? SIZE_MAX : line.find_first_not_of(" \t");
}

bool is_of_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool only_asks(std::string_view statement) {
  bool asks = false;
  bool assigns = false;
  for (size_t at = 0; at < statement.size(); ++at) {
    const std::string_view before = statement.substr(0, at);
    if (statement[at] == '=')
      assigns =
          assigns || (!statement.substr(at + 1).starts_with('=') && !before.ends_with('=') &&
                      !before.ends_with('!') && !before.ends_with(" <") && !before.ends_with(" >"));
    if (statement[at] != '(' || before.empty() || before.ends_with(' ') || before.ends_with('('))
      continue;
    const std::string_view name = before.substr(
        std::find_if_not(before.rbegin(), before.rend(), is_of_name).base() - before.begin());
    if (!catalog::is_question(name)) return false;
    asks = true;
  }
  const std::string_view first =
      statement.substr(0, std::ranges::find_if_not(statement, is_of_name) - statement.begin());
  if (assigns) return asks;
  return statement.empty() || asks ||
         is_listed(" while if elif else try except pass continue break return ", first);
}

}  // namespace

bool is_in_spin_loop(std::string_view source, int64_t line) {
  const std::vector<std::string_view> lines = lines_of(source);
  if (line < 1 || line > std::ssize(lines)) return false;
  const auto own = static_cast<size_t>(line - 1);
  size_t head = own;
  for (size_t indent = indent_of(lines[own]) + 1;; --head) {
    if (indent_of(lines[head]) < indent && statement_of(lines[head]).starts_with("while ")) break;
    if (head == 0 || own - head == kLongestLoop) return false;
    indent = std::min(indent, indent_of(lines[head]));
  }
  size_t end = head + 1;
  while (end < lines.size() && indent_of(lines[end]) > indent_of(lines[head])) ++end;
  // The head may have the body too.
  const std::string_view first = statement_of(lines[head]);
  return only_asks(trim(first.substr(first.rfind(':') + 1))) &&
         std::all_of(&lines[head], lines.data() + end,
                     [](std::string_view each) { return only_asks(statement_of(each)); });
}

}  // namespace perfwrap::agent::python
