#include "analyzer/store/report.h"

#include <algorithm>
#include <cmath>

#include "analyzer/store/json_text.h"
#include "common/error.h"

namespace perfwrap::store {
namespace {

Report::Run read_run(const Database& database) {
  Statement row = database.prepare(
      "SELECT command, wall_s, exit_status, complete, recorder_cpu_s, workers, cores, cpus, cpu_s, "
      "useful_cpu_s, stalled_s, probe_ns, probe_version, shared_core_s, "
      "active_threads, directory, host, attached_pid FROM run");
  if (!row.step()) throw Error("the report is damaged: its table run is empty");
  Report::Run run{list_from_json(row.text(0)),
                  row.real(1),
                  row.optional_integer(2),
                  row.integer(3) != 0,
                  row.real(4),
                  row.text(5),
                  row.integer(6),
                  row.integer(7),
                  row.real(8),
                  row.real(9),
                  row.real(10),
                  row.optional_real(11),
                  row.optional_integer(12),
                  row.real(13),
                  row.real(14),
                  row.text(15),
                  row.text(16)};
  run.attached_pid = row.optional_integer(17);
  for (Statement each =
           database.prepare("SELECT name || '=' || value FROM settings WHERE process IS NULL");
       each.step();)
    run.settings.push_back(each.text(0));
  for (Statement each = database.prepare("SELECT DISTINCT cpu_model FROM nodes WHERE has_workers "
                                         "AND cpu_model IS NOT NULL ORDER BY 1");
       each.step();)
    run.cpu_models.push_back(each.text(0));
  Statement busiest = database.prepare(
      "SELECT executable FROM programs WHERE process = (SELECT process FROM threads WHERE active "
      "ORDER BY cpu_s DESC) ORDER BY start_s DESC");
  // Without its version, so that python3.9 and python3.12 are one program.
  if (busiest.step()) run.program = base_name(busiest.text(0));
  run.program.resize(run.program.find_last_not_of("0123456789.-") + 1);
  return run;
}

Report::Counted read_counted(const Database& database) {
  Statement row = database.prepare(
      "SELECT sum(instructions), sum(cycles), sum(cpu_s) FROM (SELECT max(counted_cpu_s) AS cpu_s, "
      "max(CASE event WHEN 'PAPI_TOT_INS' THEN value END) AS instructions, "
      "max(CASE event WHEN 'PAPI_TOT_CYC' THEN value END) AS cycles "
      "FROM thread_counters GROUP BY thread) WHERE instructions > 0 AND cycles > 0");
  row.step();
  return {row.real(0), row.real(1), row.real(2)};
}

Focus read_focus(const Database& database, const std::string& rule) {
  Focus focus;
  Statement span = database.prepare("SELECT start_s, end_s FROM focus_spans WHERE rule = ?");
  if (span.bind(rule).step()) focus.span = {span.real(0), span.real(1)};
  Statement thread = database.prepare("SELECT thread FROM focus_threads WHERE rule = ?");
  for (thread.bind(rule); thread.step();)
    focus.threads.push_back(static_cast<int>(thread.integer(0)));
  return focus;
}

// `cost` stands for the four columns that notes lack.
std::vector<Finding> read_findings(const Database& database, const std::string& table,
                                   const std::string& cost) {
  std::vector<Finding> findings;
  Statement row = database.prepare(
      "SELECT rule, summary, evidence, basis, fix_text, fix_env, fix_command, fix_paste, " + cost +
      ", fix_needs FROM " + table + " ORDER BY position");
  while (row.step()) {
    Finding finding{row.text(0),
                    row.text(1),
                    list_from_json(row.text(2)),
                    row.text(3),
                    Fix{row.text(4), map_from_json(row.text(5)), std::nullopt, row.text(7)},
                    row.optional_real(8)};
    if (!row.is_null(6)) finding.fix.command = list_from_json(row.text(6));
    if (!row.is_null(9)) finding.speedup = Speedup{row.real(9), row.real(10), row.real(11)};
    for (const Needs needs : {Needs::Launch, Needs::Administrator}) {
      if (row.text(12) == name_of(needs)) finding.fix.needs = needs;
    }
    finding.focus = read_focus(database, finding.rule);
    findings.push_back(std::move(finding));
  }
  return findings;
}

const Finding* find_rule(const std::vector<Finding>& list, const std::string& rule) {
  for (const Finding& finding : list) {
    if (finding.rule == rule) return &finding;
  }
  return nullptr;
}

void read_devices(const Database& database, Report& report) {
  for (Statement row = database.prepare(
           "SELECT DISTINCT workers.id, device FROM (SELECT process, kind || ' ' || number AS "
           "device FROM process_devices "
           "UNION SELECT process, NULL FROM open_devices WHERE device GLOB 'infiniband/uverbs*') "
           "JOIN threads USING (process) JOIN workers ON workers.name = worker ORDER BY 1, 2");
       row.step();) {
    if (row.integer(0) < 0 || row.integer(0) >= std::ssize(report.workers)) continue;
    Report::Worker& worker = report.workers[row.integer(0)];
    if (row.is_null(1)) {
      worker.has_verbs_open = true;
    } else {
      worker.devices.push_back(row.text(1));
    }
  }
}

void read_ledger(const Database& database, Report& report) {
  Statement row =
      database.prepare("SELECT " + ledger_sums() +
                       " FROM thread_ledger JOIN threads ON threads.id = thread WHERE active");
  row.step();
  report.ledger = account_at(row, 0);
  report.has_queue_times = !row.is_null(model::kBehindOwn);
}

}  // namespace

std::optional<double> Report::work() const {
  const double total = inside.progress ? inside.progress->number("work") : 0;
  return total > 0 && std::isfinite(total) ? std::optional(total) : std::nullopt;
}

double Report::steps() const {
  return inside.progress ? inside.progress->number("steps") : 0;
}

const Finding* Report::finding_of(const std::string& rule) const {
  return find_rule(verdict.findings, rule);
}

const Finding* Report::said_by(const std::string& rule) const {
  const Finding* finding = finding_of(rule);
  return finding != nullptr ? finding : find_rule(verdict.notes, rule);
}

void change_texts(Report& report, const std::function<std::string(const std::string&)>& change) {
  const auto apply = [&](std::string& text) { text = change(text); };
  const auto apply_all = [&](Strings& texts) { std::for_each(texts.begin(), texts.end(), apply); };
  apply(report.run.workers);
  apply_all(report.run.settings);
  for (Report::Worker& worker : report.workers) {
    apply(worker.name);
    apply_all(worker.devices);
  }
  for (auto* list : {&report.verdict.findings, &report.verdict.notes}) {
    for (Finding& finding : *list) {
      apply(finding.summary);
      apply_all(finding.evidence);
      apply(finding.fix.text);
      apply(finding.fix.paste);
      for (auto& [name, value] : finding.fix.env) apply(value);
    }
  }
  for (NotJudged& each : report.verdict.not_judged) apply(each.reason);
  for (Report::NotMeasured& each : report.not_measured) {
    apply(each.what);
    apply(each.reason);
  }
  for (Fact& fact : report.setup) apply(fact.value);
  for (Rows* rows : {&report.inside.late_workers, &report.inside.last_calls}) {
    for (Row& row : *rows) {
      for (auto& [name, value] : row.cells) {
        if (auto* cell = std::get_if<std::string>(&value)) apply(*cell);
      }
    }
  }
}

Report read_report(const Database& database) {
  Report report{.run = read_run(database)};
  for (Statement row = database.prepare(
           "SELECT name, host, workers.pid, workers.rank, cpus, cpu_s, queue_s, blocked_s, mpi_s, "
           "waiting_s, transfer_s, ipc, misses_per_1000_instructions "
           "FROM workers LEFT JOIN counter_rates ON counter_rates.worker = name "
           "LEFT JOIN (SELECT worker AS owner, min(process) AS own FROM threads GROUP BY worker) "
           "ON owner = name "
           "LEFT JOIN mpi_waits ON process = own AND mpi_s > 0 ORDER BY id");
       row.step();) {
    report.workers.push_back({row.text(0), row.text(1), row.integer(2), row.optional_integer(3),
                              row.optional_text(4), row.real(5), row.optional_real(6),
                              row.optional_real(7), row.optional_real(8), row.optional_real(9),
                              row.optional_real(10), row.optional_real(11), row.optional_real(12)});
  }
  read_devices(database, report);
  read_ledger(database, report);
  report.inside = read_inside(database);
  report.counted = read_counted(database);
  report.setup = read_setup(database);
  if (Statement row = database.prepare("SELECT rules_judged, spinning_inferred FROM run");
      row.step()) {
    report.verdict.judged = row.integer(0);
    report.spinning_inferred = row.integer(1) != 0;
  }
  report.verdict.findings =
      read_findings(database, "findings", "lost_s, speedup_low, speedup_expected, speedup_high");
  report.verdict.notes = read_findings(database, "notes", "NULL, NULL, NULL, NULL");
  for (Statement row = database.prepare("SELECT rule, reason FROM not_judged"); row.step();) {
    report.verdict.not_judged.push_back({row.text(0), row.text(1)});
  }
  for (Statement row = database.prepare("SELECT rule, lost_s, spared_cpu_s FROM losses");
       row.step();) {
    report.verdict.lost_s[row.text(0)] = row.real(1);
    if (!row.is_null(2)) report.verdict.spared_cpu_s[row.text(0)] = row.real(2);
  }
  for (Statement row = database.prepare("SELECT what, reason FROM not_measured"); row.step();) {
    report.not_measured.push_back({row.text(0), row.text(1)});
  }
  return report;
}

}  // namespace perfwrap::store
