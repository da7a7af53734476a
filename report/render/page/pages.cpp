// What the pages of report, compare and sweep hold, in which order.
#include <fmt/core.h>

#include "base/figures.h"
#include "privacy/placeholders.h"
#include "report/render/inside_text.h"
#include "report/render/pace_text.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"
#include "report/render/role_wording.h"
#include "report/render/waterfall.h"

namespace perfwrap::render {
namespace {

// A headline that starts with a name keeps its case.
std::string as_sentence(std::string text) {
  for (const char* start : {"the ", "use ", "only ", "no "}) {
    if (text.starts_with(start)) text[0] = static_cast<char>(toupper(text[0]));
  }
  return text;
}

void add_command(Page& page, const Strings& words, bool is_redacted) {
  const std::string line = is_redacted ? printable(join(words, " ")) : shell_command(words);
  page.add(Code{line});
  if (!is_redacted && contains(line, kHidden))
    page.add(
        Paragraph{"Words that may be secret are hidden. The run's owner can add --show-command."});
}

void add_finding(Page& page, const std::string& label, const Finding& finding) {
  page.add(Heading{fmt::format("{} {} ({})", label, finding.summary.plain(), finding.rule), 3});
  if (!finding.evidence.empty()) page.add(List{plain(finding.evidence)});
  if (finding.speedup) page.add(Paragraph{gain_text(finding), "Gain:"});
  page.add(Paragraph{finding.fix.advice.plain(), "Fix:"});
  if (!finding.fix.paste.empty()) page.add(Code{printable(finding.fix.paste.plain())});
}

void add_findings(Page& page, const db::Report& report, const char* whose) {
  const Verdict& verdict = report.verdict;
  if (const std::string text = opening_text(report); !text.empty())
    page.add(Paragraph{whose + text});
  if (verdict.findings.empty() && verdict.notes.empty()) return;
  for (const bool for_administrator : {false, true}) {
    const auto belongs = [&](const Finding& finding) {
      return (finding.fix.needs == Needs::Administrator) == for_administrator;
    };
    page.add(Heading{std::string(whose) +
                     (for_administrator ? "Needs an administrator" : "You can fix")});
    const size_t before = page.blocks.size();
    for (size_t i = 0; i < verdict.findings.size(); ++i) {
      if (belongs(verdict.findings[i]))
        add_finding(page, fmt::format("{}.", i + 1), verdict.findings[i]);
    }
    for (const Finding& note : verdict.notes) {
      if (belongs(note)) add_finding(page, "Note:", note);
    }
    if (page.blocks.size() == before) page.add(Paragraph{"Nothing that perfwrap found."});
  }
}

void add_launches(Page& page, const db::Report& report) {
  for (size_t at = 0; at < report.launches.size(); ++at) {
    const LaunchVerdict& launch = report.launches[at];
    page.add(Heading{fmt::format("Launch {}", at + 1)});
    page.add(Paragraph{launch_text(launch, at + 1)});
    add_command(page, launch.command, report.is_redacted);
    for (size_t i = 0; i < launch.verdict.findings.size(); ++i)
      add_finding(page, fmt::format("{}.", i + 1), launch.verdict.findings[i]);
    for (const Finding& note : launch.verdict.notes) add_finding(page, "Note:", note);
  }
}

void add_request(Page& page, const db::Report& report) {
  if (!report.request || !report.request->is_of_slurm_job) return;
  page.add(Heading{"What to ask for next time"});
  page.add(Paragraph{request_text(*report.request)});
  page.add(Code{report.request->text});
}

void add_pace(Page& page, const db::Report& report) {
  if (!report.inside.pace && report.inside.rebindings.empty()) return;
  page.add(Heading{"Pace"});
  for (const std::string& text : {pace_sentences(report), rebinding_sentences(report.inside)}) {
    if (!text.empty()) page.add(Paragraph{text});
  }
  if (report.inside.pace) page.add(pace_figure(report));
}

void add_roles(Page& page, const db::RoleGraph& graph) {
  // A table's first column is never wrapped.
  constexpr double kWidestName = 240;
  if (!has_roles_to_show(graph)) return;
  page.add(Heading{"Who waits for whom"});
  page.add(roles_figure(graph));
  Table table{{"Role", "What it does", "Members", "Busy"}};
  table.first_figure = 2;
  for (const int role : shown_roles(graph)) {
    const db::RoleGraph::Role& own = graph.roles[role];
    table.rows.push_back({fitted(own.name, kWidestName), role_sentences(graph, role),
                          std::to_string(own.members), percent_text(own.busy_s, own.alive_s)});
  }
  const size_t more = graph.roles.size() - table.rows.size();
  page.add(std::move(table));
  if (more > 0) page.add(Paragraph{fmt::format("And {} more: --format json has them all.", more)});
}

void add_predictions(Page& page, const db::Report& report) {
  List curves;
  for (const db::RoleGraph::Curve* curve : shown_curves(report.graph))
    curves.items.push_back(curve_sentences(report.graph, *curve));
  const std::string check = replay_sentences(report);
  if (curves.items.empty() && check.empty()) return;
  page.add(Heading{"Predicted speed"});
  if (!curves.items.empty()) {
    page.add(Paragraph{fmt::format("{}:", kCurvesTitle)});
    page.add(predicted_scaling_figure(report.graph));
    page.add(std::move(curves));
  }
  if (!check.empty()) page.add(Paragraph{check});
}

void add_functions(Page& page, const db::Report& report) {
  const db::Overview& overview = report.overview;
  if (report.inside.functions.empty() && overview.wall_time.nodes.empty()) return;
  page.add(Heading{"Functions"});
  Table table{{"Function", "Mostly calling", "Threads", "CPU time", "Share"}};
  table.first_figure = 3;
  for (const db::Row& row : report.inside.functions) {
    table.rows.push_back({function_text(row), row.text("entry"), row.text("role") + "s",
                          duration_text(row.number("cpu_s")),
                          percent_text(row.number("cpu_s"), report.run.cpu_s)});
  }
  if (!table.rows.empty()) {
    page.add(Paragraph{
        "CPU time outside MPI. That of your own functions includes the libraries that they call."});
    page.add(std::move(table));
  }
  if (!overview.cpu_time.nodes.empty())
    page.add(flame_figure(overview.cpu_time, "Flame graph of CPU time", "the job's CPU time"));
  if (!overview.wall_time.nodes.empty()) {
    page.add(flame_figure(overview.wall_time, "Flame graph of wall time",
                          "the workers' time, on a CPU or not"));
  }
}

void add_setup(Page& page, const db::Report& report) {
  using db::Topic;
  for (const auto& [topic, title] : {std::pair{Topic::Job, "Job"},
                                     {Topic::Request, "Request"},
                                     {Topic::Nodes, "Nodes"},
                                     {Topic::Placement, "Masks and threads"},
                                     {Topic::Limits, "Limits"},
                                     {Topic::Versions, "Versions"}}) {
    page.add(Heading{title});
    if (topic == Topic::Job) add_command(page, report.run.command, report.is_redacted);
    List list;
    for (const db::Fact& fact : report.setup) {
      if (fact.topic == topic) list.items.push_back(fact.name + ": " + fact.value);
    }
    page.add(std::move(list));
  }
}

}  // namespace

Page report_page(const db::Report& report) {
  Page page{"perfwrap report", as_sentence(headline(report))};
  if (const std::string text = busiest_sentence(report.inside); !text.empty())
    page.add(Paragraph{text, "Most time:"});
  add_findings(page, report, "");
  add_launches(page, report);
  add_request(page, report);
  add_pace(page, report);
  add_roles(page, report.graph);
  add_predictions(page, report);
  if (!report.workers.empty()) {
    page.add(ledger_figure(report));
    page.add(placement_figure(report));
    page.add(timeline_figure(report));
  }
  const std::string inside = progress_text(report.inside) + last_calls_text(report.inside) +
                             lateness_text(report) + details_text(report);
  if (!inside.empty()) {
    page.add(Heading{"Inside the program"});
    page.add(Code{inside.substr(0, inside.find_last_not_of('\n') + 1)});
  }
  add_functions(page, report);
  add_setup(page, report);
  Strings gaps;
  for (const std::string& text : not_judged_texts(report.verdict))
    gaps.push_back("Not judged: " + text);
  for (const auto& gap : report.not_measured)
    gaps.push_back("Not measured: " + not_measured_text(gap));
  if (gaps.empty()) return page;
  page.add(Heading{"What is not known"});
  page.add(List{gaps});
  return page;
}

Page comparison_page(const compare::Comparison& comparison, const db::Report* a,
                     const db::Report& b) {
  Page page{"perfwrap comparison", headline(comparison)};
  page.add(waterfall_figure(comparison));
  Table causes{{"Time", "Cause", "What was measured"}};
  for (const Waterfall::Step& step : waterfall_of(comparison).steps) {
    if (step.kind != Waterfall::kTotal)
      causes.rows.push_back({step.amount, step.name, step.reason});
  }
  page.add(std::move(causes));
  if (!comparison.warnings.empty()) page.add(List{comparison.warnings});
  const bool a_is_slower = a != nullptr && comparison.difference_s() < 0;
  add_findings(page, a_is_slower ? *a : b, a_is_slower ? "In A: " : "In B: ");
  if (!comparison.functions.empty()) {
    Table functions{{"Function", "A", "B"}};
    functions.first_figure = 1;
    for (const compare::FunctionChange& each : comparison.functions)
      functions.rows.push_back(
          {function_text(each.function), duration_text(each.a_s), duration_text(each.b_s)});
    page.add(Heading{"The functions whose CPU time changed most"});
    page.add(std::move(functions));
  }
  if (!comparison.setup.empty()) {
    Table setup{{"What", "A", "B"}};
    for (const compare::SetupDifference& each : comparison.setup)
      setup.rows.push_back({each.name, each.a, each.b});
    page.add(Heading{"What differs in the set-up"});
    page.add(std::move(setup));
  }
  for (const auto& [name, report] : {std::pair{"A", a}, {"B", &b}}) {
    if (report == nullptr) continue;
    page.add(Heading{fmt::format("Run {}", name)});
    page.add(Paragraph{as_sentence(headline(*report))});
    add_command(page, report->run.command, report->is_redacted);
    if (report->workers.empty()) continue;
    for (Figure figure :
         {ledger_figure(*report), placement_figure(*report), timeline_figure(*report)}) {
      figure.title.clear();
      page.add(std::move(figure));
    }
  }
  return page;
}

Page sweep_page(const compare::Sweep& sweep) {
  Page page{"perfwrap sweep", as_sentence(headline(sweep))};
  if (const std::string limit = limit_text(sweep); !limit.empty()) page.add(Paragraph{limit});
  if (sweep.best_for_time) page.add(scaling_figure(sweep));
  page.add(points_table(sweep));
  if (const Strings texts = caveats(sweep); !texts.empty()) page.add(List{texts});
  std::vector<std::pair<std::string, model::Account>> ledgers;
  Table findings{{"Workers", "Its first finding"}};
  for (const compare::SweepPoint& point : sweep.points) {
    if (!point.counts()) continue;
    const db::Report& report = sweep.typical(point);
    ledgers.emplace_back(count_text(static_cast<double>(point.workers), "worker"), report.ledger);
    if (report.verdict.findings.empty()) continue;
    const Finding& finding = report.verdict.findings[0];
    findings.rows.push_back(
        {std::to_string(point.workers), finding.summary.plain() + " (" + finding.rule + ")"});
  }
  if (!ledgers.empty()) page.add(ledger_figure(ledgers));
  if (!findings.rows.empty()) {
    page.add(Heading{"What each run found"});
    page.add(std::move(findings));
  }
  page.add(Heading{"Command"});
  add_command(page, sweep.command, sweep.is_redacted);
  return page;
}

}  // namespace perfwrap::render
