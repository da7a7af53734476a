#include <fmt/core.h>

#include "analyzer/cli/parser.h"
#include "analyzer/cli/spelling.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/terminal.h"
#include "analyzer/rules/pages.h"

namespace perfwrap::cli {

int explain_verb(const Strings& words) {
  Parser parser({
      "perfwrap explain",
      "Prints a rule's page: what it means, how it is measured, and how to fix it.",
      {"perfwrap explain [RULE]"},
      {"perfwrap explain", "perfwrap explain nested-threads"},
  });
  std::string rule;
  parser.argument("RULE", rule, "as a report names it in brackets; without one, all are listed",
                  false);
  if (!parser.parse(words)) return 0;

  if (!rule.empty()) {
    fmt::print("{}", rules::pages().at(rule_named(rule)));
    return 0;
  }
  for (const auto& [name, page] : rules::pages())
    fmt::print("{}", render::paragraph(fmt::format("{:<20}", name), rules::meaning_of(name)));
  return 0;
}

}  // namespace perfwrap::cli
