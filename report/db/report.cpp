#include "report/db/report.h"

#include <cmath>

#include "base/error.h"
#include "report/db/json_text.h"
#include "report/db/texts.h"

namespace perfwrap::db {
namespace {

row::Run the_run(const Database& database) {
  std::vector<row::Run> rows = select<row::Run>(database, "LIMIT 1");
  if (rows.empty()) throw Error("the report is damaged: its table run is empty");
  return std::move(rows[0]);
}

Report::Run read_run(const Database& database, const row::Run& row) {
  Report::Run run{.command = list_from_json(row.command),
                  .wall_s = row.wall_s,
                  .exit_status = row.exit_status,
                  .complete = row.complete != 0,
                  .recorder_cpu_s = row.recorder_cpu_s,
                  .workers = row.workers,
                  .cores = row.cores,
                  .cpus = row.cpus,
                  .cpu_s = row.cpu_s,
                  .useful_cpu_s = row.useful_cpu_s,
                  .stalled_s = row.stalled_s,
                  .probe_ns = row.probe_ns,
                  .probe_version = row.probe_version,
                  .shared_core_s = row.shared_core_s,
                  .active_threads = row.active_threads,
                  .directory = row.directory,
                  .attached_pid = row.attached_pid};
  for (const row::Settings& each : select<row::Settings>(database, "WHERE process IS NULL"))
    run.settings.push_back(each.name + "=" + each.value);
  run.cpu_models = database.column(
      "SELECT DISTINCT cpu_model FROM nodes WHERE has_workers AND cpu_model IS NOT NULL ORDER BY "
      "1");
  for (Statement node =
           database.prepare("SELECT host, probe_ns FROM nodes WHERE has_workers ORDER BY 1");
       node.step();)
    run.hosts.push_back({node.text(0), node.real(1)});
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

Where read_where(const Database& database, const std::string& rule) {
  Where where;
  Statement place =
      database.prepare("SELECT role, function, file, line FROM focus_places WHERE rule = ?");
  if (place.bind(rule).step()) place.read(where.role, where.function, where.file, where.line);
  where.file = std::string(base_name(where.file));
  return where;
}

template <class Row>
Finding finding_in(const Row& row, const TextReader& texts) {
  Finding finding{
      .rule = row.rule,
      .summary = texts.typed(row.summary),
      .basis = enum_named(kBasisNames, row.basis, Basis::Measured),
      .fix = {texts.typed(advice_in(row.fix_text, row.fix_paste)),
              texts.typed(row.fix_paste.value_or("")),
              enum_named(kNeedsNames, row.fix_needs, Needs::Code), map_from_json(row.fix_env)}};
  for (const std::string& each : list_from_json(row.evidence))
    finding.evidence.push_back(texts.typed(each));
  if (row.fix_command) finding.fix.command = list_from_json(*row.fix_command);
  if constexpr (requires { row.lost_s; }) {
    finding.lost_s = row.lost_s;
    if (row.speedup_low)
      finding.speedup = {*row.speedup_low, row.speedup_expected.value_or(0),
                         row.speedup_high.value_or(0)};
  }
  return finding;
}

// Of the table findings, or of notes.
template <class Row>
std::vector<Finding> read_findings(const Database& database, const TextReader& texts) {
  std::vector<Finding> findings;
  for (const Row& row : select<Row>(database, "ORDER BY position")) {
    Finding& finding = findings.emplace_back(finding_in(row, texts));
    finding.focus = read_focus(database, row.rule);
    finding.where = read_where(database, row.rule);
    Statement steady = database.prepare("SELECT speedup FROM steady_gains WHERE rule = ?");
    if (steady.bind(row.rule).step()) finding.steady_speedup = steady.real(0);
  }
  return findings;
}

std::vector<LaunchVerdict> read_launches(const Database& database, const TextReader& texts) {
  std::vector<LaunchVerdict> launches;
  for (const row::Launches& row : select<row::Launches>(database, "ORDER BY position")) {
    launches.push_back({row.name,
                        list_from_json(row.command),
                        row.start_s,
                        row.wall_s,
                        row.exit_status,
                        row.worker_count,
                        row.workers,
                        row.cores,
                        row.cpus,
                        row.cpu_s,
                        {.judged = row.rules_judged}});
  }
  for (const row::LaunchFindings& row :
       select<row::LaunchFindings>(database, "ORDER BY position")) {
    if (row.launch < 1 || row.launch > std::ssize(launches)) continue;
    Verdict& verdict = launches[row.launch - 1].verdict;
    Finding& finding =
        (row.is_note != 0 ? verdict.notes : verdict.findings).emplace_back(finding_in(row, texts));
    finding.where = {row.role.value_or(""), row.function.value_or(""),
                     std::string(base_name(row.file.value_or(""))),
                     static_cast<int>(row.line.value_or(0))};
  }
  return launches;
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

Verdict read_verdict(const Database& database) {
  const TextReader texts(database);
  Verdict verdict{.findings = read_findings<row::Findings>(database, texts),
                  .notes = read_findings<row::Notes>(database, texts),
                  .judged = the_run(database).rules_judged};
  for (const row::NotJudged& row : select<row::NotJudged>(database))
    verdict.not_judged.push_back({row.rule, row.reason});
  for (const row::Losses& row : select<row::Losses>(database)) {
    verdict.lost_s[row.rule] = row.lost_s;
    if (row.spared_cpu_s) verdict.spared_cpu_s[row.rule] = *row.spared_cpu_s;
  }
  return verdict;
}

Report read_report(const Database& database) {
  const row::Run run = the_run(database);
  Report report{.run = read_run(database, run), .spinning_inferred = run.spinning_inferred != 0};
  for (Statement row = database.prepare(
           "SELECT name, host, workers.pid, workers.rank, cpus, cpu_s, queue_s, blocked_s, mpi_s, "
           "waiting_s, transfer_s, ipc, misses_per_1000_instructions "
           "FROM workers LEFT JOIN counter_rates ON counter_rates.worker = name "
           "LEFT JOIN (SELECT worker AS owner, min(process) AS own FROM threads GROUP BY worker) "
           "ON owner = name "
           "LEFT JOIN mpi_waits ON process = own AND mpi_s > 0 ORDER BY id");
       row.step();) {
    Report::Worker& each = report.workers.emplace_back();
    row.read(each.name, each.host, each.pid, each.rank, each.cpus, each.cpu_s, each.queue_s,
             each.blocked_s, each.mpi_s, each.mpi_waiting_s, each.mpi_transfer_s, each.ipc,
             each.misses_per_1000_instructions);
  }
  read_devices(database, report);
  read_ledger(database, report);
  report.inside = read_inside(database);
  report.graph = read_role_graph(database);
  report.counted = read_counted(database);
  report.setup = read_setup(database);
  report.verdict = read_verdict(database);
  const TextReader texts(database);
  report.launches = read_launches(database, texts);
  for (const row::Request& row : select<row::Request>(database, "LIMIT 1")) {
    report.request = {
        row.cpus,  row.memory_bytes,        row.peak_memory_bytes, row.time_s, row.saved_core_hours,
        row.lines, row.is_of_slurm_job != 0};
  }
  for (const row::NotMeasured& row : select<row::NotMeasured>(database))
    report.not_measured.push_back({row.what, texts.typed(row.reason)});
  return report;
}

}  // namespace perfwrap::db
