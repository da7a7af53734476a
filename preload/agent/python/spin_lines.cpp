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

std::string_view name_at_start(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_of_name) - text.begin());
}

std::string_view name_at_end(std::string_view text) {
  return text.substr(std::find_if_not(text.rbegin(), text.rend(), is_of_name).base() -
                     text.begin());
}

// `expects_nothing` is whether the loop handles the error of a read that would block.
bool only_asks(std::string_view statement, bool expects_nothing) {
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
    std::string_view name = name_at_end(before);
    if (name == "map") name = name_at_end(statement.substr(0, statement.find(',', at)));
    if (!catalog::is_question(name) && name != "sleep" &&
        !(expects_nothing && catalog::receives(name)))
      return false;
    asks = true;
  }
  if (assigns) return asks;
  return statement.empty() || asks ||
         is_listed(" while if elif else try except pass continue break return ",
                   name_at_start(statement));
}

bool sleeps(std::string_view statement) {
  return contains(statement, "sleep(") && !contains(statement, "sleep(0)");
}

}  // namespace

Loop loop_around(std::string_view source, int64_t line) {
  const std::vector<std::string_view> lines = lines_of(source);
  if (line < 1 || line > std::ssize(lines)) return Loop::Works;
  const auto own = static_cast<size_t>(line - 1);
  size_t head = own;
  for (size_t indent = indent_of(lines[own]) + 1;; --head) {
    if (indent_of(lines[head]) < indent && statement_of(lines[head]).starts_with("while ")) break;
    if (head == 0 || own - head == kLongestLoop) return Loop::Works;
    indent = std::min(indent, indent_of(lines[head]));
  }
  // The head may have the body too.
  const std::string_view first = statement_of(lines[head]);
  std::vector<std::string_view> statements = {first, trim(first.substr(first.rfind(':') + 1))};
  for (size_t at = head + 1; at < lines.size() && indent_of(lines[at]) > indent_of(lines[head]);
       ++at) {
    // What a loop does as it ends says nothing about its other turns.
    if (at == own || name_at_start(statement_of(lines[at])) != "return")
      statements.push_back(statement_of(lines[at]));
  }
  const bool expects_nothing = std::ranges::any_of(statements, catalog::handles_empty_read);
  if (!std::ranges::all_of(statements,
                           [&](std::string_view each) { return only_asks(each, expects_nothing); }))
    return Loop::Works;
  if (std::ranges::none_of(statements, sleeps)) return Loop::Spins;
  // One that takes items may sleep for each that it got. The shim sees when it gets none.
  if (expects_nothing || std::ranges::any_of(statements, catalog::takes_item)) return Loop::Works;
  const bool can_end = !first.starts_with("while True") ||
                       std::ranges::any_of(statements, [](std::string_view each) {
                         return is_listed(" if try ", name_at_start(each));
                       });
  return can_end ? Loop::Sleeps : Loop::Works;
}

}  // namespace perfwrap::agent::python
