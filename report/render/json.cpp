#include "report/render/json.h"

#include "report/db/json_text.h"
#include "report/render/json_values.h"

namespace perfwrap::render {
namespace {

Json findings_json(const std::vector<Finding>& findings, bool with_cost) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json& json = list.emplace_back();
    json["rule"] = finding.rule;
    json["summary"] = finding.summary.plain();
    json["where"] = where_json(finding.where);
    json["evidence"] = plain(finding.evidence);
    json["basis"] = name_of(finding.basis);
    if (with_cost) {
      json["lost_s"] = or_null(finding.lost_s);
      json["speedup"] = speedup_json(finding.speedup);
      json["steady_speedup"] = or_null(finding.steady_speedup);
    }
    json["fix"] = fix_json(finding.fix);
  }
  return list;
}

Json workers_json(const std::vector<db::Report::Worker>& workers) {
  Json list = Json::array();
  for (const db::Report::Worker& worker : workers) {
    Json& json = list.emplace_back();
    json["name"] = worker.name;
    json["host"] = worker.host;
    json["pid"] = worker.pid;
    json["rank"] = or_null(worker.rank);
    json["cpus"] = or_null(worker.cpus);
    json["devices"] = worker.devices;
    json["verbs_open"] = worker.has_verbs_open;
    json["cpu_s"] = worker.cpu_s;
    json["queue_s"] = or_null(worker.queue_s);
    json["blocked_s"] = or_null(worker.blocked_s);
    json["mpi_s"] = or_null(worker.mpi_s);
    json["mpi_waiting_s"] = or_null(worker.mpi_waiting_s);
    json["mpi_transfer_s"] = or_null(worker.mpi_transfer_s);
    json["ipc"] = or_null(worker.ipc);
    json["misses_per_1000_instructions"] = or_null(worker.misses_per_1000_instructions);
  }
  return list;
}

Json launches_json(const std::vector<LaunchVerdict>& launches) {
  Json list = Json::array();
  for (const LaunchVerdict& launch : launches) {
    list.push_back({{"name", launch.name},
                    {"command", launch.command},
                    {"start_s", launch.start_s},
                    {"wall_s", launch.wall_s},
                    {"exit_status", or_null(launch.exit_status)},
                    {"workers", launch.worker_count},
                    {"cpus", launch.cpus},
                    {"cpu_s", launch.cpu_s},
                    {"findings", findings_json(launch.verdict.findings, true)},
                    {"notes", findings_json(launch.verdict.notes, false)}});
  }
  return list;
}

Json request_json(const std::optional<NextRequest>& request) {
  if (!request) return {};
  return {{"cpus", request->cpus},
          {"memory_bytes", request->memory_bytes},
          {"peak_memory_bytes", request->peak_memory_bytes},
          {"time_s", request->time_s},
          {"saved_core_hours", request->saved_core_hours},
          {"text", request->text}};
}

void add_inside(Json& json, const db::Inside& inside) {
  const auto list_of = [](const db::Rows& rows) {
    Json list = Json::array();
    for (const db::Row& row : rows) list.push_back(object_of(row));
    return list;
  };
  json["efficiency"] = inside.efficiency ? object_of(*inside.efficiency) : Json();
  json["mpi"] = inside.mpi ? object_of(*inside.mpi) : Json();
  json["mpi_sites"] = list_of(inside.mpi_sites);
  json["mpi_patterns"] = list_of(inside.mpi_patterns);
  json["openmp_regions"] = list_of(inside.openmp_regions);
  Json& activities = json["activities"];
  for (size_t i = 0; i < kActivityNames.size() && inside.activities.total_s() > 0; ++i)
    activities[std::string(kActivityNames[i]) + "_s"] = inside.activities.seconds[i];
  json["late_workers"] = list_of(inside.late_workers);
  json["last_calls"] = list_of(inside.last_calls);
  json["functions"] = list_of(inside.functions);
  json["busiest_functions"] = list_of(inside.busiest);
  json["progress"] = inside.progress ? object_of(*inside.progress) : Json();
  json["pace"] = inside.pace ? object_of(*inside.pace) : Json();
  if (inside.pace) {
    json["pace"]["windows"] = list_of(inside.pace_windows);
    json["pace"]["phases"] = list_of(inside.pace_phases);
  }
  json["rebindings"] = list_of(inside.rebindings);
  json["phases"] = list_of(inside.phases);
  for (size_t i = 0; i < inside.phases.size(); ++i) {
    Json& ledger = json["phases"][i]["ledger"];
    const auto found = inside.phase_ledgers.find(inside.phases[i].text("name"));
    if (found == inside.phase_ledgers.end()) continue;
    for (size_t state = 0; state < model::kStateCount; ++state)
      ledger[std::string(model::kStateNames[state])] = found->second.in[state];
  }
}

}  // namespace

Json object_of(const db::Row& row) {
  Json json = Json::object();
  for (const auto& [name, value] : row.cells) {
    Json& cell = json[name] = value_json(value);
    if (name == "always" || name == "inside" || name == "is_stall") cell = row.number(name) != 0;
    if (name == "missing") cell = db::numbers_from_json(row.text(name));
  }
  return json;
}

Json value_json(const db::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return {};
}

Json speedup_json(const std::optional<Speedup>& speedup) {
  if (!speedup) return {};
  return {{"low", speedup->low}, {"expected", speedup->expected}, {"high", speedup->high}};
}

Json fix_json(const Fix& fix) {
  return {{"text", fix.text()},
          {"env", fix.env},
          {"command", or_null(fix.command)},
          {"needs", name_of(fix.needs)}};
}

std::string report_json(const db::Report& report) {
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
  run["attached_pid"] = or_null(report.run.attached_pid);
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
  json["launches"] = launches_json(report.launches);
  json["request"] = request_json(report.request);
  add_roles_json(json, report);
  add_inside(json, report.inside);
  json["setup"] = Json::object();
  for (const db::Fact& fact : report.setup) json["setup"][fact.name] = fact.value;
  json["not_judged"] = Json::array();
  for (const NotJudged& each : report.verdict.not_judged) {
    json["not_judged"].push_back({{"rule", each.rule}, {"reason", each.reason}});
  }
  json["not_measured"] = Json::array();
  for (const auto& each : report.not_measured) {
    json["not_measured"].push_back({{"what", each.what.plain()}, {"reason", each.reason.plain()}});
  }
  return dump(json, 2) + "\n";
}

}  // namespace perfwrap::render
