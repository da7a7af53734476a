#include "check/output.h"

#include <fmt/core.h>

#include "base/figures.h"
#include "report/render/json_values.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

namespace perfwrap::render {
namespace {

constexpr size_t kMostHostsNamed = 8;

const char* severity_of(const check::Problem& problem) {
  return problem.risk.is_error ? "error" : "warning";
}

std::string problem_text(const check::Result& result, const check::Problem& problem, bool colour) {
  const site::Risk& risk = problem.risk;
  const std::string place = problem.line > 0 ? fmt::format("{}:{}", result.script, problem.line)
                                             : list_text(problem.hosts, kMostHostsNamed);
  std::string out =
      inked(paragraph("", fmt::format("{}: {} [{}]", place, severity_of(problem), risk.rule)),
            risk.is_error ? Ink::Red : Ink::Yellow, colour);
  out += paragraph("  ", risk.summary.plain() + " " + join(plain(risk.evidence), " "));
  out += paragraph("  Fix: ", risk.fix.advice.plain());
  return out + inked(paste_lines(9, risk.fix), Ink::Cyan, colour) + "\n";
}

}  // namespace

std::string check_text(const check::Result& result, bool colour) {
  std::string out;
  for (const check::Nodes& nodes : result.nodes) {
    out += paragraph("", list_text(nodes.hosts, kMostHostsNamed) +
                             (nodes.hosts.size() > 1 ? " are alike:" : ":"));
    for (const auto& [name, value] : nodes.facts)
      out += paragraph(fmt::format("  {:<16}", on_terminal(name)), value);
    out += "\n";
  }
  for (const check::Problem& problem : result.problems)
    out += problem_text(result, problem, colour);
  for (const std::string& each : result.not_checked) out += paragraph("Not checked: ", each + ".");
  if (result.problems.empty()) return out + "No problem was found.\n";
  return out + fmt::format("{}, {}.\n", count_text(result.errors(), "error"),
                           count_text(count_of(result.problems) - result.errors(), "warning"));
}

std::string check_json(const check::Result& result) {
  Json json = {{"schema", kSchema},
               {"script", result.script.empty() ? Json() : Json(result.script)},
               {"nodes", Json::array()},
               {"problems", Json::array()},
               {"not_checked", result.not_checked}};
  for (const check::Nodes& nodes : result.nodes) {
    Json facts = Json::object();
    for (const auto& [name, value] : nodes.facts) facts[name] = value;
    json["nodes"].push_back({{"hosts", nodes.hosts}, {"facts", facts}});
  }
  for (const check::Problem& problem : result.problems) {
    const site::Risk& risk = problem.risk;
    json["problems"].push_back({{"severity", severity_of(problem)},
                                {"rule", risk.rule},
                                {"line", problem.line > 0 ? Json(problem.line) : Json()},
                                {"hosts", problem.hosts},
                                {"summary", risk.summary.plain()},
                                {"evidence", plain(risk.evidence)},
                                {"fix", fix_json(risk.fix)}});
  }
  return dump(json, 2) + "\n";
}

std::optional<check::Result> check_from_json(std::string_view text) try {
  const Json json = Json::parse(text);
  check::Result result;
  for (const Json& each : json.at("nodes")) {
    check::Nodes& nodes = result.nodes.emplace_back(check::Nodes{each.at("hosts").get<Strings>()});
    for (const auto& fact : each.at("facts").items())
      nodes.facts.emplace_back(fact.key(), fact.value().get<std::string>());
  }
  for (const Json& each : json.at("problems")) {
    const auto whole = each.at("fix").at("text").get<std::string>();
    const size_t end = whole.rfind('\n');
    const Fix fix{
        whole.substr(0, end), end != std::string::npos ? whole.substr(end + 1) : "",
        enum_named(kNeedsNames, each.at("fix").at("needs").get<std::string>(), Needs::Code)};
    const auto evidence = each.at("evidence").get<Strings>();
    result.problems.push_back({{each.at("rule").get<std::string>(),
                                each.at("summary").get<std::string>(),
                                {evidence.begin(), evidence.end()},
                                fix,
                                each.at("severity") == "error"},
                               0,
                               each.at("hosts").get<Strings>()});
  }
  return result;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace perfwrap::render
