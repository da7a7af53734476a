#include "report/render/runs.h"

#include <fmt/core.h>

#include "base/figures.h"
#include "report/render/json_values.h"
#include "report/render/terminal.h"

namespace perfwrap::render {
namespace {

using compare::ListedRun;
using compare::RunTable;

constexpr size_t kMostRunsNamed = 4;

Strings hosts_of(const db::Report::Run& run) {
  Strings hosts;
  for (const db::Report::Host& host : run.hosts) hosts.push_back(host.name);
  return hosts;
}

std::string outcome_of(const db::Report& report) {
  const std::vector<Finding>& findings = report.verdict.findings;
  if (report.run.exit_status.value_or(0) != 0 && (findings.empty() || findings[0].lost_s))
    return fmt::format("status {}", *report.run.exit_status);
  if (!findings.empty()) return findings[0].rule;
  return !report.run.complete         ? "incomplete"
         : report.verdict.judged == 0 ? "not judged"
                                      : "nothing";
}

Table table_of(const RunTable& runs) {
  Table table{{"run", "nodes", "found first", "time", "workers", "CPUs busy"}, {}, 3};
  for (const ListedRun& each : runs.runs) {
    if (!each.report) {
      table.rows.push_back({each.name, "-", "unreadable", "-", "-", "-"});
      continue;
    }
    const db::Report::Run& run = each.report->run;
    const Strings hosts = hosts_of(run);
    table.rows.push_back(
        {each.name,
         hosts.empty() ? "-"
                       : hosts[0] + (hosts.size() > 1 ? fmt::format(" +{}", hosts.size() - 1) : ""),
         outcome_of(*each.report), duration_text(run.wall_s),
         std::to_string(each.report->workers.size()),
         fmt::format("{:.1f}/{}", run.wall_s > 0 ? run.cpu_s / run.wall_s : 0, run.cpus)});
  }
  return table;
}

std::string runs_headline(const RunTable& table) {
  const std::string runs = count_text(count_of(table.runs), "run");
  if (table.causes.empty()) return runs + ", and no finding in any.";
  return fmt::format("{}. The most common finding is {}, in {} of them.", runs,
                     table.causes[0].rule, table.causes[0].runs.size());
}

std::vector<std::pair<std::string, Strings>> sections_of(const RunTable& table) {
  Strings causes;
  for (const RunTable::Cause& cause : table.causes) {
    causes.push_back(
        fmt::format("{} in {} ({}){}.", cause.rule, count_text(count_of(cause.runs), "run"),
                    list_text(cause.runs, kMostRunsNamed),
                    cause.lost_s > 0 ? ", for " + duration_text(cause.lost_s) + " in all" : ""));
  }
  Strings outliers;
  for (const RunTable::Outlier& each : table.outliers) {
    outliers.push_back(fmt::format("{} took {}, where most like it took {}.", each.run,
                                   duration_text(each.wall_s), duration_text(each.median_s)));
  }
  Strings nodes;
  for (const RunTable::SlowNode& node : table.slow_nodes) {
    nodes.push_back(fmt::format("{}: {} took {} as long as on the other nodes.", node.host,
                                node.is_by_probe ? "a fixed test of its cores" : "its runs",
                                factor_text(node.factor)));
  }
  Strings missing;
  for (const ListedRun& run : table.runs) {
    if (!run.report) missing.push_back(fmt::format("{}: {}.", run.name, run.problem));
  }
  if (table.missing_tasks > 0) {
    missing.push_back(count_text(static_cast<double>(table.missing_tasks), "task") +
                      " of the array: still queued, not among these runs, or not recorded.");
  }
  std::vector<std::pair<std::string, Strings>> sections = {{"Common causes", causes},
                                                           {"Outliers", outliers},
                                                           {"Slow nodes", nodes},
                                                           {"Missing", missing}};
  std::erase_if(sections, [](const auto& each) { return each.second.empty(); });
  return sections;
}

}  // namespace

std::string runs_text(const RunTable& table) {
  Table cells = table_of(table);
  cells.rows.insert(cells.rows.begin(), cells.header);
  std::vector<size_t> widths(cells.header.size());
  size_t total = 0;
  for (size_t column = 0; column < widths.size(); ++column) {
    for (const Strings& row : cells.rows)
      widths[column] = std::clamp(columns_of(on_terminal(row[column])), widths[column], kColumns);
    total += widths[column] + 2;
  }
  for (; total > kColumns && std::max(widths[0], widths[1]) > 1; --total)
    --widths[widths[0] > widths[1] ? 0 : 1];
  std::string out = paragraph("perfwrap: ", runs_headline(table)) + "\n";
  for (const Strings& row : cells.rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      out +=
          "  " + (column < cells.first_figure ? cell_of(row[column], widths[column])
                                              : fmt::format("{:>{}}", row[column], widths[column]));
    }
    out += "\n";
  }
  for (const auto& [title, items] : sections_of(table)) {
    out += "\n" + title + ":\n";
    for (const std::string& item : items) out += paragraph("  - ", item);
  }
  return out;
}

Page runs_page(const RunTable& table) {
  Page page{"perfwrap runs", runs_headline(table)};
  page.add(table_of(table));
  for (const auto& [title, items] : sections_of(table)) {
    page.add(Heading{title});
    page.add(List{items});
  }
  return page;
}

std::string runs_json(const RunTable& table) {
  Json json = {{"schema", kSchema},
               {"runs", Json::array()},
               {"unreadable", Json::array()},
               {"causes", Json::array()},
               {"outliers", Json::array()},
               {"slow_nodes", Json::array()},
               {"missing_tasks", table.missing_tasks}};
  for (const ListedRun& each : table.runs) {
    if (!each.report) {
      json["unreadable"].push_back({{"name", each.name}, {"reason", each.problem}});
      continue;
    }
    const db::Report::Run& run = each.report->run;
    Strings rules;
    for (const Finding& finding : each.report->verdict.findings) rules.push_back(finding.rule);
    json["runs"].push_back({{"name", each.name},
                            {"hosts", hosts_of(run)},
                            {"exit_status", or_null(run.exit_status)},
                            {"complete", run.complete},
                            {"wall_s", run.wall_s},
                            {"workers", each.report->workers.size()},
                            {"cpus", run.cpus},
                            {"cpu_s", run.cpu_s},
                            {"findings", rules}});
  }
  for (const RunTable::Cause& each : table.causes)
    json["causes"].push_back({{"rule", each.rule}, {"runs", each.runs}, {"lost_s", each.lost_s}});
  for (const RunTable::Outlier& each : table.outliers)
    json["outliers"].push_back(
        {{"run", each.run}, {"wall_s", each.wall_s}, {"median_s", each.median_s}});
  for (const RunTable::SlowNode& each : table.slow_nodes) {
    json["slow_nodes"].push_back({{"host", each.host},
                                  {"factor", each.factor},
                                  {"by", each.is_by_probe ? "probe" : "runs"}});
  }
  return dump(json, 2) + "\n";
}

}  // namespace perfwrap::render
