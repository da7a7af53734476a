#include "analyzer/model/phases.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_steps(const Database& database, const model::Model& model, const Marks& marks) {
  if (marks.steps.empty() && !marks.work) return;
  Statement steps = database.inserter("steps");
  for (const Step& step : marks.steps) {
    steps.insert(unless_negative(step.marker.process), unless_negative(step.marker.thread),
                 to_seconds(step.end_ns),
                 only_if(step.duration_ns.has_value(), to_seconds(step.duration_ns.value_or(0))),
                 step.work, step.count);
  }
  Statement progress = database.inserter("progress");
  progress.bind(marks.most_steps, marks.work,
                only_if(marks.work.has_value(), marks.work.value_or(0) / model.wall_s()));
  const auto& quantiles_ns = marks.step_quantiles_ns;
  for (size_t i = 0; i < kStepQuantiles.size(); ++i)
    progress.bind(quantiles_ns ? std::optional(to_seconds((*quantiles_ns)[i])) : std::nullopt);
  progress.insert();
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
  Statement rows = database.inserter("markers");
  for (const auto& [who, made] : markers)
    rows.insert(unless_negative(who.first), unless_negative(who.second), made.steps, made.depths);
}

}  // namespace

void write_marks(const Database& database, const model::Model& model) {
  const Marks& marks = model.recording.marks;
  write_steps(database, model, marks);
  write_markers(database, marks);
  const Strings& names = marks.phase_names;
  Statement spans = database.inserter("phase_spans");
  for (const PhaseSpan& span : marks.spans) {
    spans.insert(unless_negative(span.marker.process), unless_negative(span.marker.thread),
                 names[span.name], span.depth, to_seconds(span.start_ns), to_seconds(span.end_ns),
                 span.count, to_seconds(span.total_ns));
  }
  Statement phases = database.inserter("phases");
  Statement ledger = database.inserter("phase_ledger");
  int position = 0;
  for (const model::Phase& phase : model::measure_phases(model, marks)) {
    phases.insert(++position, names[phase.name], phase.count, phase.time_s, phase.rounds,
                  phase.busy_cpus);
    for (size_t state = 0; state < model::kStateCount && phase.ledger; ++state)
      ledger.insert(names[phase.name], model::kStateNames[state], phase.ledger->in[state]);
  }
}

}  // namespace perfwrap::store
