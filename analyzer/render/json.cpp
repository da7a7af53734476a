#include "analyzer/render/json.h"

#include <nlohmann/json.hpp>

namespace perfwrap::render {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json findings_json(const std::vector<Finding>& findings, bool with_cost) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json& json = list.emplace_back();
    json["rule"] = finding.rule;
    json["summary"] = finding.summary;
    json["evidence"] = finding.evidence;
    json["basis"] = finding.basis;
    if (with_cost) {
      json["lost_s"] = or_null(finding.lost_s);
      Json& speedup = json["speedup"];
      if (finding.speedup) {
        speedup["low"] = finding.speedup->low;
        speedup["expected"] = finding.speedup->expected;
        speedup["high"] = finding.speedup->high;
      }
    }
    Json& fix = json["fix"];
    fix["text"] = finding.fix.text;
    fix["env"] = finding.fix.env;
    fix["command"] = or_null(finding.fix.command);
  }
  return list;
}

Json workers_json(const std::vector<store::Report::Worker>& workers) {
  Json list = Json::array();
  for (const store::Report::Worker& worker : workers) {
    Json& json = list.emplace_back();
    json["name"] = worker.name;
    json["host"] = worker.host;
    json["pid"] = worker.pid;
    json["rank"] = or_null(worker.rank);
    json["cpus"] = or_null(worker.cpus);
    json["cpu_s"] = worker.cpu_s;
    json["queue_s"] = or_null(worker.queue_s);
    json["blocked_s"] = or_null(worker.blocked_s);
    json["mpi_s"] = or_null(worker.mpi_s);
  }
  return list;
}

}  // namespace

std::string report_json(const store::Report& report) {
  Json json;
  json["schema"] = kSchema;
  Json& run = json["run"];
  run["command"] = report.run.command;
  run["exit_status"] = or_null(report.run.exit_status);
  run["wall_s"] = report.run.wall_s;
  run["complete"] = report.run.complete;
  run["recorder_cpu_s"] = report.run.recorder_cpu_s;
  run["cores"] = report.run.cores;
  run["cpus"] = report.run.cpus;
  run["cpu_s"] = report.run.cpu_s;
  Json& ledger = json["ledger"];
  for (size_t state = 0; state < model::kStateCount; ++state) {
    const bool measured =
        !report.workers.empty() && (report.has_queue_times || !model::is_queued(state));
    ledger[std::string(model::kStateNames[state])] =
        measured ? Json(report.ledger.in[state]) : Json();
  }
  json["workers"] = workers_json(report.workers);
  json["findings"] = findings_json(report.verdict.findings, true);
  json["notes"] = findings_json(report.verdict.notes, false);
  json["not_judged"] = Json::array();
  for (const NotJudged& each : report.verdict.not_judged) {
    json["not_judged"].push_back({{"rule", each.rule}, {"reason", each.reason}});
  }
  json["not_measured"] = Json::array();
  for (const auto& each : report.not_measured) {
    json["not_measured"].push_back({{"what", each.what}, {"reason", each.reason}});
  }
  return dump(json, 2) + "\n";
}

std::string comparison_json(const compare::Comparison& comparison) {
  Json json;
  json["schema"] = kSchema;
  json["difference_s"] = comparison.difference_s();
  json["unexplained_s"] = comparison.unexplained_s;
  json["causes"] = Json::array();
  for (const compare::Cause& cause : comparison.causes) {
    json["causes"].push_back(
        {{"cause", cause.cause}, {"seconds", cause.seconds}, {"summary", cause.summary}});
  }
  json["warnings"] = comparison.warnings;
  return dump(json, 2) + "\n";
}

std::string row_json(const Strings& columns, const std::vector<store::Value>& row) {
  Json json = Json::object();
  for (size_t i = 0; i < row.size(); ++i) {
    // A join can return two columns of one name.
    std::string name = columns[i];
    for (int copy = 2; json.contains(name); ++copy) name = columns[i] + ":" + std::to_string(copy);
    Json& cell = json[name];
    if (const auto* integer = std::get_if<int64_t>(&row[i])) cell = *integer;
    if (const auto* real = std::get_if<double>(&row[i])) cell = *real;
    if (const auto* text = std::get_if<std::string>(&row[i])) cell = *text;
  }
  return dump(json, -1);
}

}  // namespace perfwrap::render
