// The JSON forms of compare, verify and sweep.
#include "report/render/json.h"
#include "report/render/json_values.h"

namespace perfwrap::render {
namespace {

Json point_json(const compare::Sweep& sweep, const compare::SweepPoint& point) {
  const auto figure = [&](double value) { return point.counts() ? Json(value) : Json(); };
  Json json;
  json["workers"] = point.workers;
  json["time_s"] = figure(point.time_s);
  json["least_s"] = figure(point.least_s);
  json["most_s"] = figure(point.most_s);
  json["speedup"] = figure(point.speedup);
  json["efficiency"] = figure(point.efficiency);
  json["cpus"] = figure(point.cpus);
  json["core_hours"] = figure(point.core_hours());
  Json& runs = json["runs"] = Json::array();
  for (const compare::SweepRun& run : sweep.runs) {
    if (run.workers != point.workers) continue;
    Json& each = runs.emplace_back();
    each["folder"] = run.folder;
    each["wall_s"] = run.report ? Json(run.report->run.wall_s) : Json();
    each["exit_status"] = run.report ? or_null(run.report->run.exit_status) : Json();
    each["work"] = run.report ? or_null(run.report->work()) : Json();
    each["problem"] = run.problem.empty() ? Json() : Json(run.problem);
  }
  return json;
}

}  // namespace

std::string comparison_json(const compare::Comparison& comparison) {
  Json json;
  json["schema"] = kSchema;
  json["difference_s"] = comparison.difference_s();
  json["unexplained_s"] = comparison.unexplained_s;
  json["causes"] = Json::array();
  for (const compare::Cause& cause : comparison.causes) {
    Json& each = json["causes"].emplace_back();
    each["cause"] = cause.cause;
    each["seconds"] = cause.seconds;
    each["summary"] = cause.summary;
    for (const compare::Cause::Part& part : cause.parts)
      each["parts"][part.name + "_s"] = part.seconds;
  }
  json["unexplained_summary"] = comparison.unexplained_summary;
  json["same"] = comparison.is_same;
  for (const auto& [name, side, work] : {std::tuple{"a", &comparison.a, &compare::Work::a},
                                         {"b", &comparison.b, &compare::Work::b}}) {
    json[name]["workers"] = side->workers;
    json[name]["wall_s"] = side->wall_s;
    json[name]["work"] = comparison.work ? Json(*comparison.work.*work) : Json();
  }
  json["work_from"] = !comparison.work                                   ? "assumed"
                      : comparison.work->source == compare::Work::kMarks ? "marks"
                      : comparison.work->source == compare::Work::kSteps ? "steps"
                                                                         : "option";
  json["setup"] = Json::array();
  for (const compare::SetupDifference& each : comparison.setup)
    json["setup"].push_back({{"name", each.name}, {"a", each.a}, {"b", each.b}});
  json["functions"] = Json::array();
  for (const compare::FunctionChange& change : comparison.functions) {
    Json& each = json["functions"].emplace_back(object_of(change.function));
    for (const char* key : {"language", "cpu_s", "samples"}) each.erase(key);
    each["a_cpu_s"] = change.a_s;
    each["b_cpu_s"] = change.b_s;
  }
  json["warnings"] = comparison.warnings;
  return dump(json, 2) + "\n";
}

std::string verification_json(const compare::Verification& verification) {
  const auto& finding = verification.finding;
  Json json;
  json["schema"] = kSchema;
  json["rule"] = finding ? Json(finding->rule) : Json();
  json["basis"] = finding ? Json(name_of(finding->basis)) : Json();
  json["fix"] = finding ? fix_json(finding->fix) : Json();
  json["ran"] = !verification.command_line.empty();
  json["command_line"] =
      verification.command_line.empty() ? Json() : Json(verification.command_line);
  json["included"] = verification.included;
  json["predicted"] = speedup_json(verification.predicted);
  json["measured"] = Json();
  if (const auto& measured = verification.measured) {
    json["measured"] = {{"speedup", verification.predicted ? Json(measured->speedup()) : Json()},
                        {"before_s", measured->before_s},
                        {"after_s", measured->after_s},
                        {"run", measured->run},
                        {"still_found", measured->is_still_found}};
  }
  json["outcome"] = verification.outcome().empty() ? Json() : Json(verification.outcome());
  json["warnings"] = verification.warnings;
  return dump(json, 2) + "\n";
}

std::string sweep_json(const compare::Sweep& sweep) {
  Json json;
  json["schema"] = kSchema;
  json["command"] = sweep.command;
  json["work_from"] = sweep.by_marks ? "marks" : "assumed";
  json["points"] = Json::array();
  for (const compare::SweepPoint& point : sweep.points)
    json["points"].push_back(point_json(sweep, point));
  json["best_for_time"] = or_null(sweep.best_for_time);
  json["best_for_core_hours"] = or_null(sweep.best_for_core_hours);
  json["limit"] = Json();
  if (const auto& limit = sweep.limit) {
    json["limit"] = {{"from", limit->from},
                     {"to", limit->to},
                     {"cause", limit->cause},
                     {"summary", limit->summary}};
  }
  json["warnings"] = sweep.warnings;
  return dump(json, 2) + "\n";
}

}  // namespace perfwrap::render
