// The manual's page for each rule, built into the program.
#pragma once

#include <map>
#include <string>

namespace perfwrap::rules {

const std::map<std::string_view, std::string_view>& pages();
// What the rule means, in one sentence. Empty for a rule that this version does not have.
std::string meaning_of(std::string_view rule);

}  // namespace perfwrap::rules
