#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analyzer/cli/verbs.h"
#include "analyzer/render/paragraph.h"
#include "common/error.h"

namespace perfwrap::cli {

int explain(const std::string& rule) {
  const std::map<std::string_view, std::string_view> pages = {
#include "rule_pages.inc"
  };
  if (rule.empty()) {
    for (const auto& [name, page] : pages) {
      // After its title, a page starts with the rule in one sentence.
      std::string sentence(page.substr(page.find("\n\n") + 2));
      sentence.resize(sentence.find("\n\n"));
      std::replace(sentence.begin(), sentence.end(), '\n', ' ');
      fmt::print("{}", render::paragraph(fmt::format("{:<19}", name), sentence));
    }
    return 0;
  }
  // As it may have been copied from a report, or typed from memory.
  std::string name;
  for (const char letter : rule) {
    if (letter != '[' && letter != ']')
      name += letter == '_' ? '-' : static_cast<char>(tolower(static_cast<unsigned char>(letter)));
  }
  const auto found = pages.find(name);
  if (found == pages.end())
    throw Error("there is no rule " + shell_quote(rule) + "; perfwrap explain lists them");
  fmt::print("{}", found->second);
  return 0;
}

}  // namespace perfwrap::cli
