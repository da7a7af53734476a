#include "cli/spelling.h"

#include <algorithm>

#include "analyzer/rules/list.h"
#include "base/error.h"

namespace perfwrap::cli {
namespace {

// A letter that is missing, added, wrong, or swapped with its neighbour is one slip.
size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> slips(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& here = slips[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      here = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                       slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        here = std::min(here, slips[i - 2][j - 2] + 1);
    }
  }
  return slips[a.size()][b.size()];
}

std::string without_dashes(std::string_view word) {
  return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

}  // namespace

std::optional<std::string> suggestion(std::string_view typed, const Strings& known) {
  constexpr size_t kLongestWord = 64, kShortestStart = 2, kShortWord = 5;
  const std::string word = without_dashes(typed.substr(0, kLongestWord));
  std::optional<std::string> best;
  size_t fewest = word.size() <= kShortWord ? 2 : 3;
  for (const std::string& each : known) {
    const std::string other = without_dashes(each);
    const bool starts_so = word.size() >= kShortestStart && other.starts_with(word);
    const size_t slips = std::min(slips_between(word, other), starts_so ? 1 : SIZE_MAX);
    if (slips >= fewest) continue;
    fewest = slips;
    best = "; did you mean " + each + "?";
  }
  return best;
}

std::string rule_named(const std::string& typed) {
  std::string name = lower_case(trim(typed));
  std::erase_if(name, [](char letter) { return letter == '[' || letter == ']'; });
  std::replace(name.begin(), name.end(), '_', '-');
  if (rules::find_rule(name) != nullptr) return name;
  Strings known;
  for (const rules::ListedRule& each : rules::all_rules()) known.emplace_back(each.name);
  throw Error("there is no rule " + shell_quote(typed) +
              suggestion(name, known).value_or("; perfwrap explain lists them"));
}

}  // namespace perfwrap::cli
