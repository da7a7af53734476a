#include "analyzer/rules/list.h"

#include <algorithm>
#include <array>

namespace perfwrap::rules {

#include "rule_list.inc"

std::span<const ListedRule> all_rules() {
  return kListedRules;
}

const ListedRule* find_rule(std::string_view name) {
  const auto* found = std::ranges::find(kListedRules, name, &ListedRule::name);
  return found != kListedRules.end() ? found : nullptr;
}

std::string meaning_of(std::string_view name) {
  const ListedRule* rule = find_rule(name);
  if (rule == nullptr) return "";
  // It is the paragraph after the page's title.
  const std::string_view rest = rule->page.substr(rule->page.find("\n\n") + 2);
  std::string sentence(rest.substr(0, rest.find("\n\n")));
  std::ranges::replace(sentence, '\n', ' ');
  return sentence;
}

}  // namespace perfwrap::rules
