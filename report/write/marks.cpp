#include "analyzer/ledger/phases.h"
#include "base/clock.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

void write_steps(const Database& database, const model::Model& model, const Marks& marks) {
  if (marks.steps.empty() && !marks.work) return;
  Inserter<row::Steps> steps(database);
  for (const Step& step : marks.steps) {
    steps.add({.process = step.marker.process,
               .thread = step.marker.thread,
               .end_s = to_seconds(step.end_ns),
               .duration_s =
                   only_if(step.duration_ns.has_value(), to_seconds(step.duration_ns.value_or(0))),
               .work = step.work,
               .count = step.count});
  }
  const auto quantile_s = [&](size_t at) {
    return marks.step_quantiles_ns ? std::optional(to_seconds((*marks.step_quantiles_ns)[at]))
                                   : std::nullopt;
  };
  Inserter<row::Progress>(database).add(
      {.steps = marks.most_steps,
       .work = marks.work,
       .work_per_s = only_if(marks.work.has_value(), marks.work.value_or(0) / model.wall_s()),
       .step_median_s = quantile_s(0),
       .step_p90_s = quantile_s(1),
       .step_p99_s = quantile_s(2),
       .step_max_s = quantile_s(3)});
}

void write_markers(const Database& database, const Marks& marks) {
  struct Made {
    int64_t steps = 0;
    int depths = 0;
  };
  // The tables of steps and phases do not tell apart the nodes of lines without a process.
  std::map<std::pair<int, int>, Made> markers;
  for (const Step& step : marks.steps)
    markers[{step.marker.process, step.marker.thread}].steps += step.count;
  for (const PhaseSpan& span : marks.spans) {
    int& depths = markers[{span.marker.process, span.marker.thread}].depths;
    depths = std::max(depths, span.depth + 1);
  }
  Inserter<row::Markers> rows(database);
  for (const auto& [who, made] : markers)
    rows.add({.process = who.first,
              .thread = who.second,
              .steps = made.steps,
              .phase_depths = made.depths});
}

}  // namespace

void write_marks(const Database& database, const Analysis& analysis) {
  const Marks& marks = analysis.model.recording.marks;
  write_steps(database, analysis.model, marks);
  write_markers(database, marks);
  const Strings& names = marks.phase_names;
  Inserter<row::PhaseSpans> spans(database);
  for (const PhaseSpan& span : marks.spans) {
    spans.add({.process = span.marker.process,
               .thread = span.marker.thread,
               .phase = names[span.name],
               .depth = span.depth,
               .start_s = to_seconds(span.start_ns),
               .end_s = to_seconds(span.end_ns),
               .count = span.count,
               .time_s = to_seconds(span.total_ns)});
  }
  Inserter<row::Phases> phases(database);
  Inserter<row::PhaseLedger> ledger(database);
  int position = 0;
  for (const model::Phase& phase : analysis.phases) {
    phases.add({.position = ++position,
                .name = names[phase.name],
                .count = phase.count,
                .time_s = phase.time_s,
                .samples = phase.rounds,
                .busy_cpus = phase.busy_cpus});
    for (size_t state = 0; state < model::kStateCount && phase.ledger; ++state)
      ledger.add({.phase = names[phase.name],
                  .state = std::string(model::kStateNames[state]),
                  .time_s = phase.ledger->in[state]});
  }
}

}  // namespace perfwrap::db
