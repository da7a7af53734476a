#include "analyzer/waits/steps.h"

#include <cmath>

#include "analyzer/roles/groups.h"
#include "analyzer/waits/step_counts.h"
#include "base/clock.h"
#include "base/median.h"

namespace perfwrap::model {
namespace {

// Each costs a pass over its calls.
constexpr size_t kMostCandidates = 32;

std::optional<Steps> from_marks(const Marks& marks) {
  std::map<Marker, std::vector<std::pair<TimeSpan, double>>> by_marker;
  std::map<Marker, int64_t> counts;
  for (const Step& step : marks.steps) {
    auto& own = by_marker[step.marker];
    // A row that stands for several has only the time of its last.
    const int64_t start_ns =
        own.empty() && step.count > 1 ? step.end_ns - step.duration_ns.value_or(0) : step.end_ns;
    own.push_back({{start_ns, step.end_ns}, static_cast<double>(step.count)});
    counts[step.marker] += step.count;
  }
  if (counts.empty()) return std::nullopt;
  const Marker& marker = largest(counts).first;
  Steps steps{.are_marked = true, .thread = marker.thread, .curve = StepCurve(by_marker[marker])};
  if (steps.per_s() <= 0) return std::nullopt;
  steps.steady = {marks.steps.front().end_ns - std::llround(1e9 / steps.per_s()),
                  marks.steps.back().end_ns};
  return steps;
}

// A flurry of calls as a job sets itself up says nothing of those that were only counted later.
bool fills_stretches(const Trail& trail, const Beats& beats, TimeSpan span) {
  double timed_ns = static_cast<double>(span.length_ns());
  for (const Trail::Hidden& hidden : trail.hidden)
    timed_ns -= static_cast<double>(std::max<int64_t>(
        std::min(hidden.end_ns, span.end_ns) - std::max(hidden.start_ns, span.start_ns), 0));
  return beats.busy_ns >= kNotableShare * timed_ns;
}

// The calls that begin and end each of a few long passes, such as epochs, are no steps.
bool are_flurries(const StepCurve& curve) {
  std::vector<TimeSpan> stalls = curve.stalls();
  std::ranges::sort(stalls, std::greater(), &TimeSpan::length_ns);
  stalls.resize(std::min(count_of(stalls), kLeastSteps - 1));
  double stalled_ns = 0;
  for (const TimeSpan& stall : stalls) stalled_ns += static_cast<double>(stall.length_ns());
  return stalled_ns > (1 - kNotableShare) * static_cast<double>(curve.span().length_ns());
}

std::optional<Steps> from_trail(const Measurements& model, ThreadId thread, const Trail& trail,
                                bool must_meet, const MoreTrails& others = {}) {
  std::vector<std::pair<StepCurve, Beats>> loops;
  for (const Beats& beats : trail.has_uncounted_time ? std::vector<Beats>() : find_beats(trail)) {
    if (!loops.empty() && beats.overlaps(loops[0].second)) continue;
    StepCurve curve = count_steps(trail, beats, others);
    if (curve.steps() >= kLeastSteps - 1 && fills_stretches(trail, beats, curve.span()) &&
        !are_flurries(curve) &&
        to_seconds(curve.span().length_ns()) >= kNotableShare * model.wall_s() &&
        (!must_meet || trail.symbols[beats.symbol].meets_all))
      loops.emplace_back(std::move(curve), beats);
  }
  if (loops.empty()) return std::nullopt;
  Steps steps{.thread = thread,
              .function = trail.symbols[loops[0].second.symbol].function,
              .curve = loops[0].first};
  const TimeSpan own = steps.curve.span();
  steps.steady = {own.start_ns, own.end_ns + std::llround(1e9 / steps.per_s())};
  if (loops.size() == 1) return steps;
  const TimeSpan other = loops[1].first.span();
  const double others_per_s = loops[1].first.per_s(other).value_or(0);
  steps.shift = other.start_ns > own.start_ns
                    ? Steps::Shift{other.start_ns, steps.per_s(), others_per_s}
                    : Steps::Shift{own.start_ns, others_per_s, steps.per_s()};
  return steps;
}

// The lowest rank of the largest spool file, whose calls are here even if a crew shares them.
std::optional<Steps> from_mpi(const Measurements& model) {
  const Recording& recording = model.recording;
  const MpiStream* lead = nullptr;
  const auto order = [&](const MpiStream& stream) {
    return std::pair(recording.process_of(stream.thread).rank.value_or(INT32_MAX),
                     -stream.size.events);
  };
  for (const MpiStream& stream : recording.streams) {
    if (recording.agent_of(stream.thread).source.is_largest && stream.size.events >= kLeastSteps &&
        (lead == nullptr || order(stream) < order(*lead)))
      lead = &stream;
  }
  return lead != nullptr ? from_trail(model, lead->thread, trail_of(*lead), false) : std::nullopt;
}

// The main threads that started the rest come first, and then the roles from the last stage back.
// The rounds of one of several members are only its own tasks, unless they all meet in each.
std::vector<std::pair<ThreadId, bool>> find_candidates(
    const Measurements& model, const Roles& roles,
    const ById<ThreadId, std::vector<Sample>>& samples, const std::vector<int>& flow) {
  const Recording& recording = model.recording;
  std::vector<std::pair<ThreadId, bool>> candidates;
  const auto consider = [&](ThreadId thread) {
    const RoleId role = roles.is_member[thread] ? roles.of[thread] : RoleId();
    const bool runs_users_code =
        2 * std::ranges::count_if(
                samples[thread],
                [&](const Sample& sample) {
                  return model.paths.list[model.paths.of_stack[sample.stack]].has_own;
                }) >=
        count_of(samples[thread]);
    const bool is_one_of_pool =
        role != kNone && roles.list[role].size() > 1 &&
        !(recording.is_main(thread) && is_distributed(recording.process_of(thread)));
    if (runs_users_code && !catalog::is_shell(recording.process_of(thread).program()) &&
        candidates.size() < kMostCandidates &&
        count_of(recording.threads[thread].waits.events) >= kLeastSteps)
      candidates.emplace_back(thread, is_one_of_pool);
  };
  const bool has_ranks = std::ranges::any_of(model.workers.processes, [&](ProcessId each) {
    return is_distributed(recording.processes[each]);
  });
  for (const Process& process : recording.processes) {
    if (process.threads.empty() || (has_ranks && !is_distributed(process)) ||
        model.workers.role_of[process.threads[0]] == Role::Launcher ||
        catalog::is_frameworks_daemon(process.program()))
      continue;
    const ThreadId starter = starter_of(recording, process.threads[0]);
    if (starter == kNone || model.workers.role_of[starter] == Role::Launcher ||
        is_shells_child(recording, process) || is_distributed(process))
      consider(process.threads[0]);
  }
  for (auto role = flow.rbegin(); role != flow.rend(); ++role)
    consider(roles.list[*role].members[0]);
  return candidates;
}

// Each side is level, compared with the jump between them.
std::optional<Steps::Shift> find_shift(const StepCurve& curve) {
  constexpr int kParts = 16, kLeastParts = 2;
  constexpr double kLeastJump = 1.5;
  if (curve.steps() < 2 * kParts) return std::nullopt;
  const std::vector<double> rates = curve.rates(kParts);
  std::optional<Steps::Shift> shift;
  double widest = kLeastJump;
  for (int at = kLeastParts; at < kParts - kLeastParts; ++at) {
    const auto [least_before, most_before] = std::ranges::minmax(std::span(rates).first(at));
    const auto [least_after, most_after] = std::ranges::minmax(std::span(rates).subspan(at + 1));
    if (least_before <= 0 || least_after <= 0) continue;
    const double jump = std::max(least_before / most_after, least_after / most_before);
    if (jump <= std::max({widest, most_before / least_before, most_after / least_after})) continue;
    widest = jump;
    const TimeSpan whole = curve.span();
    const int64_t part_ns = whole.length_ns() / kParts;
    shift = {whole.start_ns + at * part_ns + part_ns / 2,
             median_of({rates.begin(), rates.begin() + at}),
             median_of({rates.begin() + at + 1, rates.end()})};
  }
  return shift;
}

}  // namespace

std::optional<Steps> find_steps(const Measurements& model, const Roles& roles,
                                const ById<ThreadId, std::vector<Sample>>& samples,
                                const std::vector<int>& flow) {
  std::optional<Steps> steps = from_marks(model.recording.marks);
  if (!steps) steps = from_mpi(model);
  if (!steps) {
    const WaitTrails trails(model.recording);
    for (const auto& [thread, must_meet] : find_candidates(model, roles, samples, flow)) {
      if ((steps = from_trail(model, thread, trails.of(thread), must_meet,
                              [&] { return trails.of_busiest(); })))
        break;
    }
  }
  if (!steps) return steps;
  if (!steps->shift) steps->shift = find_shift(steps->curve);
  steps->phases = find_step_phases(model, roles, samples, steps->curve, steps->thread);
  return steps;
}

}  // namespace perfwrap::model
