// The job's steps over time, and what perfwrap rebind did meanwhile.
#include "base/clock.h"
#include "base/figures.h"
#include "report/write/write.h"
#include "schemas/requests.h"

namespace perfwrap::db {
namespace {

// With fewer steps in each, the windows would show where the steps fell, and not their pace.
constexpr double kMostPaceWindows = 240, kStepsInWindow = 2;

void write_phases(const Database& database, const Recording& recording, const model::Steps& steps) {
  Inserter<row::PacePhases> rows(database);
  int position = 0;
  for (const model::StepPhase& phase : steps.phases) {
    const Frame& frame = recording.frames[phase.frame];
    rows.add({.position = ++position,
              .function = without_parameters(frame.qualified_name()),
              .file = unless_empty(frame.place.file),
              .line = if_positive(frame.place.line),
              .is_stall = phase.is_stall,
              .count = phase.count,
              .time_s = phase.seconds});
  }
}

void write_rebindings(const Database& database, const Recording& recording) {
  std::map<std::pair<int64_t, int64_t>, spool::Rebinding> all;  // by order and state
  for (const Agent& agent : recording.agents) {
    for (const spool::Rebinding& each : agent.rebindings) {
      const auto [known, is_new] = all.try_emplace({each.order, each.state}, each);
      if (!is_new) known->second.threads += each.threads;
    }
  }
  std::multimap<int64_t, spool::Rebinding> by_time;
  for (const auto& [key, each] : all) by_time.emplace(each.time_ns, each);
  Inserter<row::Rebindings> rows(database);
  for (const auto& [time_ns, each] : by_time) {
    const auto state = static_cast<requests::State>(each.state);
    rows.add({.time_s = to_seconds(each.time_ns),
              .action = state == requests::State::Tried  ? "tried"
                        : state == requests::State::Kept ? "kept"
                                                         : "undone",
              .threads = each.threads});
  }
}

}  // namespace

void write_pace(const Database& database, const Analysis& analysis) {
  const model::Model& model = analysis.model;
  write_rebindings(database, model.recording);
  if (!model.steps) return;
  const model::Steps& steps = *model.steps;
  const RoleId role = steps.thread != kNone ? model.roles.of[steps.thread] : RoleId();
  const auto shift = steps.shift.value_or(model::Steps::Shift{});
  Inserter<row::Pace>(database).add(
      {.steps = std::llround(steps.count()),
       .steps_per_s = steps.per_s(),
       .source = steps.are_marked ? "marks" : "inferred",
       .start_s = to_seconds(std::max<int64_t>(steps.steady.start_ns, 0)),
       .end_s = to_seconds(std::min(steps.steady.end_ns, model.recording.wall_ns)),
       .role = role != kNone ? std::optional(model.roles.list[role].name) : std::nullopt,
       .mpi_function = unless_empty(steps.function),
       .shift_s = only_if(steps.shift.has_value(), to_seconds(shift.time_ns)),
       .before_per_s = only_if(steps.shift.has_value(), shift.before_per_s),
       .after_per_s = only_if(steps.shift.has_value(), shift.after_per_s)});
  const auto count =
      static_cast<int>(std::clamp(steps.curve.steps() / kStepsInWindow, 1.0, kMostPaceWindows));
  const TimeSpan span = steps.curve.span();
  const double window_s = to_seconds(span.length_ns()) / count;
  Inserter<row::PaceWindows> windows(database);
  for (double start_s = to_seconds(span.start_ns); const double rate : steps.curve.rates(count))
    windows.add({.start_s = std::exchange(start_s, start_s + window_s),
                 .end_s = start_s,
                 .steps_per_s = rate});
  write_phases(database, model.recording, steps);
  Inserter<row::SteadyGains> gains(database);
  for (const Finding& finding : analysis.verdict.findings) {
    if (finding.steady_speedup)
      gains.add({.rule = finding.rule, .speedup = *finding.steady_speedup});
  }
}

}  // namespace perfwrap::db
