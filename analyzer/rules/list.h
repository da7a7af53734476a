// The rules of this build, with their pages of the manual.
#pragma once

#include <span>
#include <string>

namespace perfwrap::rules {

struct Rule;
struct ListedRule {
  std::string_view name, page;
  const Rule* rule;
};

// In the order in which their changes are applied: root causes before their symptoms.
std::span<const ListedRule> all_rules();
// Null for a rule that this version does not have.
const ListedRule* find_rule(std::string_view name);
// What the rule means, in one sentence. Empty for such a rule.
std::string meaning_of(std::string_view name);

}  // namespace perfwrap::rules
