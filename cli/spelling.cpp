#include "cli/spelling.h"

#include <algorithm>

#include "analyzer/rules/list.h"
#include "base/edit_distance.h"
#include "base/error.h"

namespace perfwrap::cli {
namespace {

constexpr size_t kLongestWord = 64;

std::string without_dashes(std::string_view word) {
  return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

}  // namespace

std::optional<std::string> suggestion(std::string_view typed, const Strings& known) {
  constexpr size_t kShortestStart = 2, kShortWord = 5;
  const std::string word = without_dashes(typed.substr(0, kLongestWord));
  std::optional<std::string> best;
  size_t fewest = word.size() <= kShortWord ? 2 : 3;
  for (const std::string& each : known) {
    const std::string other = without_dashes(each);
    const bool is_prefix = word.size() >= kShortestStart && other.starts_with(word);
    const size_t edits = std::min(edit_distance(word, other), is_prefix ? 1 : SIZE_MAX);
    if (edits >= fewest) continue;
    fewest = edits;
    best = "; did you mean " + each + "?";
  }
  return best;
}

Strings nearest(std::string_view typed, Strings known, size_t most) {
  const std::string word = lower_case(typed.substr(0, kLongestWord));
  std::vector<std::pair<size_t, std::string>> by_edits;
  for (std::string& each : known) {
    const std::string other = lower_case(each.substr(0, kLongestWord));
    by_edits.emplace_back(
        std::min(edit_distance(word, other), contains(other, word) ? 2 : SIZE_MAX),
        std::move(each));
  }
  std::ranges::sort(by_edits);
  known.clear();
  for (size_t i = 0; i < std::min(by_edits.size(), most); ++i) known.push_back(by_edits[i].second);
  return known;
}

std::string rule_named(const std::string& typed) {
  std::string name = lower_case(trim(typed));
  std::erase_if(name, [](char letter) { return letter == '[' || letter == ']'; });
  std::ranges::replace(name, '_', '-');
  if (rules::find_rule(name) != nullptr) return name;
  Strings known;
  for (const rules::ListedRule& each : rules::all_rules()) known.emplace_back(each.name);
  throw Error("there is no rule " + shell_quote(typed) +
              suggestion(name, known).value_or("; perfwrap explain lists them"));
}

}  // namespace perfwrap::cli
