// The keys of a report's JSON that come from the roles and the replay.
#include "report/render/json_values.h"
#include "report/render/role_wording.h"

namespace perfwrap::render {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json role_name_json(const db::RoleGraph& graph, int role) {
  return role == kNone ? Json() : Json(graph.roles[role].name);
}

void add_code_place(Json& json, const Where& place) {
  json["function"] = text_or_null(place.function);
  json["file"] = text_or_null(place.file);
  json["line"] = place.line > 0 ? Json(place.line) : Json();
}

Json role_json(const db::RoleGraph& graph, int role) {
  const db::RoleGraph::Role& own = graph.roles[role];
  Json json;
  json["name"] = own.name;
  json["members"] = own.members;
  json["alive_s"] = own.alive_s;
  json["busy_s"] = own.busy_s;
  json["is_background"] = own.is_background;
  json["sets_pace"] = role == graph.limiting;
  Json edges = Json::array();
  for (const db::RoleGraph::Edge& edge : own.edges) {
    Json& each = edges.emplace_back();
    each["role"] = role_name_json(graph, edge.waits_for);
    each["seconds"] = edge.waited_s;
    each["through"] = edge.through;
    each["for_room"] = edge.for_room;
    each["inferred"] = edge.inferred;
    add_code_place(each, edge.place);
  }
  json["waits_for"] = std::move(edges);
  return json;
}

Json pace_setter_json(const db::RoleGraph& graph) {
  if (graph.pace_place.empty() && graph.pace_summary.empty()) return {};
  Json json;
  json["role"] = role_name_json(graph, graph.limiting);
  add_code_place(json, graph.pace_place);
  json["summary"] = text_or_null(graph.pace_summary.plain());
  json["comes_first"] = graph.pace_comes_first;
  return json;
}

Json replay_json(const db::Report& report) {
  if (!report.graph.replayed_s) return {};
  Json json;
  json["replayed_s"] = *report.graph.replayed_s;
  json["miss"] = or_null(replay_miss(report));
  json["timed_share"] = report.graph.timed_share;
  return json;
}

Json curve_json(const db::RoleGraph& graph, const db::RoleGraph::Curve& curve) {
  Json points = Json::array();
  for (const db::RoleGraph::Curve::Point& point : curve.points)
    points.push_back({{"count", point.count}, {"speedup", point.speedup}});
  Json json;
  json["role"] = role_name_json(graph, curve.role);
  json["points"] = std::move(points);
  const std::optional<size_t> end = curve_end(curve);
  json["ends_at"] = end ? Json(curve.points[*end].count) : Json();
  return json;
}

}  // namespace

Json where_json(const Where& where) {
  if (where.empty()) return {};
  Json json;
  json["role"] = text_or_null(where.role);
  add_code_place(json, where);
  return json;
}

void add_roles_json(Json& json, const db::Report& report) {
  const db::RoleGraph& graph = report.graph;
  json["roles"] = Json::array();
  for (int role = 0; role < count_of(graph.roles); ++role)
    json["roles"].push_back(role_json(graph, role));
  json["sets_pace"] = pace_setter_json(graph);
  json["replay"] = replay_json(report);
  json["scaling"] = Json::array();
  for (const db::RoleGraph::Curve& curve : graph.curves)
    json["scaling"].push_back(curve_json(graph, curve));
}

}  // namespace perfwrap::render
