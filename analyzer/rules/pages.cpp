#include "analyzer/rules/pages.h"

#include <algorithm>

namespace perfwrap::rules {

const std::map<std::string_view, std::string_view>& pages() {
  static const std::map<std::string_view, std::string_view> all = {
#include "rule_pages.inc"
  };
  return all;
}

std::string meaning_of(std::string_view rule) {
  const auto found = pages().find(rule);
  if (found == pages().end()) return "";
  // It is the paragraph after the page's title.
  std::string sentence(found->second.substr(found->second.find("\n\n") + 2));
  sentence.resize(sentence.find("\n\n"));
  std::replace(sentence.begin(), sentence.end(), '\n', ' ');
  return sentence;
}

}  // namespace perfwrap::rules
