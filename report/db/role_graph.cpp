#include "report/db/role_graph.h"

#include <map>

#include "report/db/texts.h"

namespace perfwrap::db {
namespace {

// From a role's id to its place in RoleGraph::roles.
using RoleIndices = std::map<int64_t, int>;

int role_index(const RoleIndices& indices, std::optional<int64_t> id) {
  if (!id) return kNone;
  const auto found = indices.find(*id);
  if (found == indices.end()) throw Error("the report is damaged: a role is missing");
  return found->second;
}

void drop_folder(Where& place) {
  place.file = std::string(base_name(place.file));
}

RoleIndices read_role_rows(const Database& database, RoleGraph& graph) {
  RoleIndices indices;
  for (Statement row = database.prepare("SELECT id, name, members, alive_s, busy_s, is_background, "
                                        "file, line FROM roles ORDER BY id");
       row.step();) {
    int64_t id = 0;
    RoleGraph::Role role;
    row.read(id, role.name, role.members, role.alive_s, role.busy_s, role.is_background,
             role.place.file, role.place.line);
    drop_folder(role.place);
    indices[id] = count_of(graph.roles);
    graph.roles.push_back(std::move(role));
  }
  for (Statement row = database.prepare(
           "SELECT role, thread FROM role_threads WHERE is_member ORDER BY thread");
       row.step();) {
    RoleGraph::Role& role = graph.roles[role_index(indices, row.integer(0))];
    role.threads.push_back(static_cast<int>(row.integer(1)));
  }
  return indices;
}

void read_edge_rows(const Database& database, const RoleIndices& indices, RoleGraph& graph) {
  for (Statement row =
           database.prepare("SELECT role, waits_for, through, for_room, inferred, waited_s, "
                            "function, file, line FROM wait_edges ORDER BY waited_s DESC");
       row.step();) {
    int64_t waiter = 0;
    std::optional<int64_t> awaited;
    RoleGraph::Edge edge;
    row.read(waiter, awaited, edge.through, edge.for_room, edge.inferred, edge.waited_s,
             edge.place.function, edge.place.file, edge.place.line);
    edge.waits_for = role_index(indices, awaited);
    drop_folder(edge.place);
    graph.roles[role_index(indices, waiter)].edges.push_back(std::move(edge));
  }
}

void read_replay_row(const Database& database, const RoleIndices& indices, RoleGraph& graph) {
  Statement row = database.prepare(
      "SELECT replayed_s, timed_share, role, function, file, line, summary, comes_first FROM "
      "replay");
  if (!row.step()) return;
  std::optional<int64_t> limiting;
  std::optional<int64_t> comes_first;
  std::string summary;
  Where& place = graph.pace_place;
  row.read(graph.replayed_s, graph.timed_share, limiting, place.function, place.file, place.line,
           summary, comes_first);
  graph.pace_comes_first = comes_first == 1;
  drop_folder(place);
  graph.limiting = role_index(indices, limiting);
  if (graph.limiting != kNone) place.role = graph.roles[graph.limiting].name;
  if (!summary.empty()) graph.pace_summary = TextReader(database).typed(summary);
}

void read_scaling_rows(const Database& database, const RoleIndices& indices, RoleGraph& graph) {
  for (Statement row = database.prepare(
           "SELECT role, count, speedup FROM scaling WHERE count >= 1 ORDER BY role, count");
       row.step();) {
    const int role = role_index(indices, row.optional_integer(0));
    if (graph.curves.empty() || graph.curves.back().role != role)
      graph.curves.push_back({.role = role});
    graph.curves.back().points.push_back({row.integer(1), row.real(2)});
  }
}

}  // namespace

RoleGraph read_role_graph(const Database& database) {
  RoleGraph graph;
  const RoleIndices indices = read_role_rows(database, graph);
  read_edge_rows(database, indices, graph);
  read_replay_row(database, indices, graph);
  read_scaling_rows(database, indices, graph);
  return graph;
}

}  // namespace perfwrap::db
