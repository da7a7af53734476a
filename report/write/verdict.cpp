// The run, and what the rules made of it.
#include "report/db/json_text.h"
#include "report/db/texts.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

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
       .workers = model::workers_text(model.workers, count_of(model.workers.list)),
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
    const Fix& fix = finding.fix;
    texts.add(fix.advice);
    for (const Text& each : finding.evidence) texts.add(each);
    Row row{.position = ++position,
            .rule = finding.rule,
            .summary = texts.add(finding.summary),
            .evidence = to_json_text(plain(finding.evidence)),
            .basis = std::string(name_of(finding.basis)),
            .fix_text = fix.text(),
            .fix_paste = unless_empty(texts.add(fix.paste)),
            .fix_env = to_json_text(fix.env),
            .fix_command =
                only_if(fix.command.has_value(), to_json_text(fix.command.value_or(Strings()))),
            .fix_needs = std::string(name_of(fix.needs))};
    if constexpr (std::is_same_v<Row, row::Findings>) {
      if (const auto& speedup = finding.speedup) {
        row.lost_s = finding.lost_s;
        row.speedup_low = speedup->low;
        row.speedup_expected = speedup->expected;
        row.speedup_high = speedup->high;
      }
    }
    rows.add(row);
  }
}

}  // namespace

void write_verdict(const Database& database, const Analysis& analysis, const std::string& source) {
  const Verdict& verdict = analysis.verdict;
  write_run(database, analysis, source);
  write_findings<row::Findings>(database, verdict.findings);
  write_findings<row::Notes>(database, verdict.notes);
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
