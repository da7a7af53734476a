// The run, and what the rules made of it.
#include "report/db/json_text.h"
#include "report/db/texts.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

std::string workers_in_words(const Analysis& analysis) {
  const model::Workers& workers = analysis.model.workers;
  if (analysis.launches.empty()) return model::workers_text(workers, count_of(workers.list));
  return fmt::format(
      "{} launches of up to {}", analysis.launches.size(),
      std::ranges::max_element(analysis.launches, {}, &LaunchVerdict::worker_count)->workers);
}

void write_run(const Database& database, const Analysis& analysis, const std::string& source) {
  const model::Model& model = analysis.model;
  const Recording& recording = model.recording;
  const spool::Launch& launch = recording.launch;
  Inserter<row::Run>(database).add(
      {.command = to_json_text(launch.command),
       .directory = launch.directory,
       .host = launch.host,
       .start_epoch_s = to_seconds(launch.start_epoch_ns),
       .wall_s = to_seconds(recording.wall_ns),
       .exit_status = only_if(recording.end && !recording.is_attached(),
                              recording.end.value_or(spool::LaunchEnd{}).exit_status),
       .complete = analysis.gaps.complete,
       .recorder_cpu_s = to_seconds(recording.recorder_cpu_ns),
       .workers = workers_in_words(analysis),
       .cores = model.cores(),
       .cpus = model.cpus(),
       .cpu_s = model.cpu_s(),
       .useful_cpu_s = analysis.totals.useful_cpu_s,
       .stalled_s = analysis.totals.stalled_s,
       .probe_ns = analysis.totals.probe_ns,
       .probe_version = analysis.totals.probe_version,
       .rules_judged = analysis.verdict.judged,
       .spinning_inferred = model.ledger.spinning_inferred,
       .gil_inferred = model.ledger.gil_inferred,
       .perfwrap_version = launch.version,
       .source = source,
       .user = unless_empty(launch.user),
       .shared_core_s = analysis.totals.shared_core_s,
       .active_threads = analysis.totals.active_threads,
       .attached_pid = only_if(recording.is_attached(), launch.attached_pid)});
}

template <class Row>
Row row_of(const Finding& finding, int position, TextWriter& texts) {
  const Fix& fix = finding.fix;
  texts.add(fix.advice);
  for (const Text& each : finding.evidence) texts.add(each);
  Row row{};
  row.position = position;
  row.rule = finding.rule;
  row.summary = texts.add(finding.summary);
  row.evidence = to_json_text(plain(finding.evidence));
  row.basis = name_of(finding.basis);
  row.fix_text = fix.text();
  row.fix_paste = unless_empty(texts.add(fix.paste));
  row.fix_env = to_json_text(fix.env);
  if (fix.command) row.fix_command = to_json_text(*fix.command);
  row.fix_needs = name_of(fix.needs);
  if constexpr (requires { row.lost_s; }) {
    if (const auto& speedup = finding.speedup) {
      row.lost_s = finding.lost_s;
      row.speedup_low = speedup->low;
      row.speedup_expected = speedup->expected;
      row.speedup_high = speedup->high;
    }
  }
  return row;
}

// Of findings, or of notes.
template <class Row>
void write_findings(const Database& database, const std::vector<Finding>& findings) {
  Inserter<Row> rows(database);
  Inserter<row::FocusSpans> spans(database);
  Inserter<row::FocusThreads> threads(database);
  Inserter<row::FocusPlaces> places(database);
  TextWriter texts(database);
  int position = 0;
  for (const Finding& finding : findings) {
    if (const auto& span = finding.focus.span)
      spans.add({.rule = finding.rule, .start_s = span->start_s, .end_s = span->end_s});
    for (const ThreadId thread : finding.focus.threads)
      threads.add({.rule = finding.rule, .thread = thread});
    if (const Where& where = finding.where; !where.empty()) {
      places.add({.rule = finding.rule,
                  .role = unless_empty(where.role),
                  .function = unless_empty(where.function),
                  .file = unless_empty(where.file),
                  .line = if_positive(where.line)});
    }
    rows.add(row_of<Row>(finding, ++position, texts));
  }
}

void write_launches(const Database& database, const std::vector<LaunchVerdict>& launches) {
  Inserter<row::Launches> rows(database);
  Inserter<row::LaunchFindings> findings(database);
  TextWriter texts(database);
  int number = 0;
  for (const LaunchVerdict& launch : launches) {
    rows.add({++number, launch.name, to_json_text(launch.command), launch.start_s, launch.wall_s,
              launch.exit_status, launch.worker_count, launch.workers, launch.cores, launch.cpus,
              launch.cpu_s, launch.verdict.judged});
    int position = 0;
    for (const auto* list : {&launch.verdict.findings, &launch.verdict.notes}) {
      for (const Finding& finding : *list) {
        auto row = row_of<row::LaunchFindings>(finding, ++position, texts);
        row.launch = number;
        row.is_note = list == &launch.verdict.notes;
        row.role = unless_empty(finding.where.role);
        row.function = unless_empty(finding.where.function);
        row.file = unless_empty(finding.where.file);
        row.line = if_positive(finding.where.line);
        findings.add(row);
      }
    }
  }
}

}  // namespace

void write_verdict(const Database& database, const Analysis& analysis, const std::string& source) {
  const Verdict& verdict = analysis.verdict;
  write_run(database, analysis, source);
  write_findings<row::Findings>(database, verdict.findings);
  write_findings<row::Notes>(database, verdict.notes);
  write_launches(database, analysis.launches);
  if (const auto& next = analysis.request) {
    Inserter<row::Request>(database).add({next->cpus, next->memory_bytes, next->peak_memory_bytes,
                                          next->time_s, next->saved_core_hours, next->text,
                                          next->is_of_slurm_job});
  }
  Inserter<row::Losses> losses(database);
  for (const auto& [rule, lost_s] : verdict.lost_s) {
    row::Losses row{.rule = rule, .lost_s = lost_s};
    if (verdict.spared_cpu_s.contains(rule)) row.spared_cpu_s = verdict.spared_cpu_s.at(rule);
    losses.add(row);
  }
  Inserter<row::NotJudged> not_judged(database);
  for (const NotJudged& each : verdict.not_judged)
    not_judged.add({.rule = each.rule, .reason = each.reason});
  Inserter<row::NotMeasured> not_measured(database);
  for (const Gap& gap : analysis.gaps.list) not_measured.add({.what = gap.what, .reason = gap.why});
  Inserter<row::SpoolFiles> files(database);
  for (const SourceFile& file : analysis.model.recording.files)
    files.add({.name = file.name, .bytes = file.bytes, .sound_bytes = file.sound_bytes});
}

}  // namespace perfwrap::db
