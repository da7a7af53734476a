#include "report/render/roles_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/figures.h"
#include "report/render/role_wording.h"
#include "report/render/terminal.h"

namespace perfwrap::render {
namespace {

std::string role_list(const db::RoleGraph& graph) {
  constexpr size_t kMostLabelColumns = 26;
  if (!has_roles_to_show(graph)) return "";
  const std::vector<int> roles = shown_roles(graph);
  size_t columns = 0;
  for (const int role : roles)
    columns = std::max(columns, columns_of(on_terminal(role_label(graph.roles[role]))));
  columns = std::min(columns, kMostLabelColumns);
  std::string out = "Roles, in the order that work flows through them:\n";
  for (const int role : roles) {
    const db::RoleGraph::Role& own = graph.roles[role];
    out += paragraph(fmt::format("  {}  ", cell_of(role_label(own), columns)),
                     fmt::format("Busy {}. {}", percent_text(own.busy_s, own.alive_s),
                                 role_sentences(graph, role)));
  }
  if (const size_t more = graph.roles.size() - roles.size(); more > 0)
    out += fmt::format("  and {} more: --format json has them all\n", more);
  return out + "\n";
}

std::string curve_list(const db::RoleGraph& graph) {
  std::string out;
  for (const db::RoleGraph::Curve* curve : shown_curves(graph))
    out += paragraph("  - ", curve_sentences(graph, *curve));
  return out.empty() ? "" : fmt::format("{}:\n{}\n", kCurvesTitle, out);
}

}  // namespace

std::string role_names_text(const db::RoleGraph& graph) {
  constexpr size_t kMostRolesNamed = 6;
  if (!has_roles_to_show(graph)) return "";
  Strings names;
  for (int role = 0; role < count_of(graph.roles); ++role) {
    names.push_back(role_label(graph.roles[role]));
    if (role == graph.limiting) names.back() += " (sets the pace)";
  }
  return paragraph("Roles: ", list_text(names, kMostRolesNamed) + ".") + "\n";
}

std::string roles_text(const db::Report& report) {
  const std::string check = replay_sentences(report);
  return role_list(report.graph) + curve_list(report.graph) +
         (check.empty() ? "" : paragraph("", check) + "\n");
}

}  // namespace perfwrap::render
