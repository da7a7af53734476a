#include "report/words/pieces.h"

namespace perfwrap::db {
namespace {

void visit_text(Text& text, const Visit& visit) {
  for (Piece& piece : text.pieces) {
    if (piece.kind != TextKind::Prose) visit(piece);
  }
}

void visit_where(Where& where, const Visit& visit) {
  where.role = visited(visit, where.role);
  where.function = visited(visit, where.function);
  if (!where.file.empty()) where.file = visited(visit, where.file, TextKind::FileName);
}

void visit_graph(RoleGraph& graph, const Visit& visit) {
  for (RoleGraph::Role& role : graph.roles) {
    role.name = visited(visit, role.name);
    visit_where(role.place, visit);
    for (RoleGraph::Edge& edge : role.edges) visit_where(edge.place, visit);
  }
  visit_where(graph.pace_place, visit);
  visit_text(graph.pace_summary, visit);
}

}  // namespace

std::string visited(const Visit& visit, std::string text, TextKind kind) {
  Piece piece{kind, std::move(text)};
  visit(piece);
  return std::move(piece.text);
}

Strings visited(const Visit& visit, Strings command) {
  Piece piece{TextKind::Command};
  piece.set_words(std::move(command));
  visit(piece);
  return std::move(piece.words);
}

void each_piece(Verdict& verdict, const Visit& visit) {
  for (auto* list : {&verdict.findings, &verdict.notes}) {
    for (Finding& finding : *list) {
      Fix& fix = finding.fix;
      for (Text* text : {&finding.summary, &fix.advice, &fix.paste}) visit_text(*text, visit);
      for (Text& text : finding.evidence) visit_text(text, visit);
      visit_where(finding.where, visit);
      for (auto& [name, value] : fix.env) value = visited(visit, value);
      if (fix.command) fix.command = visited(visit, *fix.command);
    }
  }
  for (NotJudged& each : verdict.not_judged) each.reason = visited(visit, each.reason);
}

void each_piece(Report& report, const Visit& visit) {
  const auto change = [&](std::string& text, TextKind kind = TextKind::Value) {
    text = visited(visit, text, kind);
  };
  Report::Run& run = report.run;
  run.command = visited(visit, run.command);
  change(run.workers);
  for (std::string& setting : run.settings) change(setting);
  for (Report::Worker& worker : report.workers) {
    change(worker.name);
    change(worker.host, TextKind::Host);
    for (std::string& device : worker.devices) change(device);
  }
  for (Overview::Node& node : report.overview.nodes) change(node.host, TextKind::Host);
  for (Report::Host& host : run.hosts) change(host.name, TextKind::Host);
  each_piece(report.verdict, visit);
  for (LaunchVerdict& launch : report.launches) {
    change(launch.name);
    launch.command = visited(visit, launch.command);
    each_piece(launch.verdict, visit);
  }
  visit_graph(report.graph, visit);
  for (Report::NotMeasured& each : report.not_measured) {
    visit_text(each.what, visit);
    visit_text(each.reason, visit);
  }
  for (Fact& fact : report.setup) change(fact.value);
  const auto change_cells = [&](Row& row) {
    for (auto& [name, value] : row.cells) {
      if (auto* cell = std::get_if<std::string>(&value)) change(*cell);
    }
  };
  std::ranges::for_each(report.inside.late_workers, change_cells);
  std::ranges::for_each(report.inside.last_calls, change_cells);
  if (report.inside.pace) change_cells(*report.inside.pace);
}

}  // namespace perfwrap::db
