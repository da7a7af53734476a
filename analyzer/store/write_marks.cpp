#include <cmath>

#include "analyzer/model/phases.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_steps(const Database& database, const model::Model& model, const model::Marks& marks) {
  if (marks.steps.empty() && !marks.work) return;
  Statement steps = database.inserter("steps");
  std::map<model::Marker, int64_t> counts;
  int64_t most = 0;
  std::vector<double> durations_s;
  for (const model::Step& step : marks.steps) {
    most = std::max(most, ++counts[step.marker]);
    if (step.duration_ns) durations_s.push_back(to_seconds(*step.duration_ns));
    steps.insert(unless_negative(step.marker.process), unless_negative(step.marker.thread),
                 to_seconds(step.end_ns),
                 only_if(step.duration_ns.has_value(), to_seconds(step.duration_ns.value_or(0))),
                 step.work);
  }
  std::sort(durations_s.begin(), durations_s.end());
  // The shortest that this share of the steps did not exceed.
  const auto percentile = [&](double share) -> std::optional<double> {
    if (durations_s.empty()) return std::nullopt;
    return durations_s[static_cast<size_t>(
                           std::ceil(share * static_cast<double>(durations_s.size()))) -
                       1];
  };
  database.inserter("progress")
      .insert(most, marks.work,
              only_if(marks.work.has_value(), marks.work.value_or(0) / model.wall_s()),
              percentile(0.5), percentile(0.9), percentile(0.99), percentile(1));
}

void write_markers(const Database& database, const model::Marks& marks) {
  struct Made {
    int64_t steps = 0;
    int depths = 0;
  };
  // The tables of steps and phases do not tell apart the nodes of lines without a process.
  std::map<std::pair<int, int>, Made> markers;
  for (const model::Step& step : marks.steps)
    ++markers[{step.marker.process, step.marker.thread}].steps;
  for (const model::PhaseSpan& span : marks.spans) {
    int& depths = markers[{span.marker.process, span.marker.thread}].depths;
    depths = std::max(depths, span.depth + 1);
  }
  Statement rows = database.inserter("markers");
  for (const auto& [who, made] : markers)
    rows.insert(unless_negative(who.first), unless_negative(who.second), made.steps, made.depths);
}

}  // namespace

void write_marks(const Database& database, const model::Model& model, const model::Marks& marks) {
  write_steps(database, model, marks);
  write_markers(database, marks);
  const Strings& names = model.recording.phase_names;
  Statement spans = database.inserter("phase_spans");
  for (const model::PhaseSpan& span : marks.spans) {
    spans.insert(unless_negative(span.marker.process), unless_negative(span.marker.thread),
                 names[span.name], span.depth, to_seconds(span.start_ns), to_seconds(span.end_ns));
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
