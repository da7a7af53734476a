#include <fmt/core.h>

#include "analyzer/cli/verbs.h"
#include "analyzer/render/paragraph.h"
#include "analyzer/rules/pages.h"
#include "common/error.h"

namespace perfwrap::cli {

int explain(const std::string& rule) {
  const auto& pages = rules::pages();
  if (rule.empty()) {
    for (const auto& [name, page] : pages)
      fmt::print("{}", render::paragraph(fmt::format("{:<20}", name), rules::meaning_of(name)));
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
