#include <fmt/core.h>

#include <set>

#include "analyzer/rules/list.h"
#include "cli/parser.h"
#include "cli/spelling.h"
#include "cli/verbs.h"
#include "report/render/terminal.h"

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
    fmt::print("{}", rules::find_rule(rule_named(rule))->page);
    return 0;
  }
  std::set<std::string_view> names;
  for (const rules::ListedRule& each : rules::all_rules()) names.insert(each.name);
  for (const std::string_view name : names)
    fmt::print("{}", render::paragraph(fmt::format("{:<20}", name), rules::meaning_of(name)));
  return 0;
}

}  // namespace perfwrap::cli
