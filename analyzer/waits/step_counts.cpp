#include "analyzer/waits/step_counts.h"

#include <cmath>

#include "base/median.h"

namespace perfwrap::model {
namespace {

// Of the number of steps, as standard errors: one that is good enough, and one that is too large.
constexpr double kSlightDoubt = 0.02, kMostDoubt = 0.05;

using Pieces = std::vector<std::pair<TimeSpan, double>>;

struct Round : TimeSpan {
  bool is_outer = false;  // in the stretch with the job's start, or with its end
};

// One class of calls of one thread.
struct Counter {
  const Trail* trail = nullptr;
  size_t kind = 0;
  std::vector<double> calls;  // by round
  double mean = 0, doubt = INFINITY;
};

std::vector<Round> rounds_of(const Trail& trail, const Beats& beats) {
  std::vector<Round> rounds;
  for (size_t stretch = 0; stretch < beats.calls.size(); ++stretch) {
    const std::vector<Trail::Call>& calls = trail.stretches[stretch];
    const std::vector<size_t>& own = beats.calls[stretch];
    for (size_t next = 1; next < own.size(); ++next)
      rounds.push_back({{calls[own[next - 1]].time_ns, calls[own[next]].time_ns},
                        stretch == 0 || stretch + 1 == beats.calls.size()});
  }
  return rounds;
}

Counter counter_of(const Trail& trail, size_t kind, const std::vector<Round>& rounds) {
  Counter counter{&trail, kind, std::vector<double>(rounds.size())};
  size_t at = 0;
  for (const std::vector<Trail::Call>& stretch : trail.stretches) {
    for (const Trail::Call& call : stretch) {
      while (at + 1 < rounds.size() && rounds[at].end_ns <= call.time_ns) ++at;
      if (call.kind == kind && call.time_ns >= rounds[at].start_ns &&
          call.time_ns < rounds[at].end_ns)
        ++counter.calls[at];
    }
  }
  const bool has_inner = std::ranges::count(rounds, false, &Round::is_outer) >= kLeastSteps / 2;
  std::vector<double> telling;
  for (at = 0; at < rounds.size(); ++at) {
    if (!has_inner || !rounds[at].is_outer) telling.push_back(counter.calls[at]);
  }
  // A stray call may cut a round in two.
  const double usual = median_of(telling);
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (double calls = 0; const double each : telling) {
    calls += each;
    if (usual > 2 && 2 * calls < usual) continue;
    ++count;
    sum += calls;
    squares += calls * calls;
    calls = 0;
  }
  counter.mean = sum / count;
  if (sum > 0) counter.doubt = std::sqrt(std::max(squares - sum * counter.mean, 0.0)) / sum;
  return counter;
}

// The standard error of the rounds' mean length, as a share of that.
double unevenness_of(const std::vector<Round>& rounds) {
  double sum = 0;
  double squares = 0;
  for (const Round& round : rounds) {
    sum += static_cast<double>(round.length_ns());
    squares += std::pow(static_cast<double>(round.length_ns()), 2);
  }
  return sum > 0 ? std::sqrt(std::max(squares - sum * sum / count_of(rounds), 0.0)) / sum : 0;
}

// The best is that of which each round has most nearly the same number.
void improve(Counter& best, const Trail& trail, const std::vector<Round>& rounds,
             double doubt_of_ones) {
  for (size_t kind = 0; kind < waits::kCountedClasses; ++kind) {
    if (trail.is_partial[kind]) continue;
    Counter own = counter_of(trail, kind, rounds);
    if (std::round(own.mean) == 1) own.doubt = std::max(own.doubt, doubt_of_ones);
    if (own.doubt < best.doubt) best = std::move(own);
  }
}

// A loop that begins or ends between two counts is taken to have had the pace next to that.
void fit_ends(Pieces& hidden, TimeSpan timed) {
  const auto length_ns = [](const Pieces::value_type& own, const Pieces::value_type& next) {
    return std::min<int64_t>(
        own.first.length_ns(),
        std::llround(static_cast<double>(next.first.length_ns()) * own.second / next.second));
  };
  std::vector<Pieces::value_type*> full;
  for (auto& each : hidden) {
    if (each.second >= 2) full.push_back(&each);
  }
  if (full.size() < 3) return;
  // The calls that set a job up or shut it down can look like rounds, far from the loop.
  const auto is_at_rest = [](const Pieces::value_type& own, const Pieces::value_type& beside) {
    return own.second < 1 && own.first.length_ns() >= beside.first.length_ns() / 2;
  };
  if (TimeSpan& first = full[0]->first;
      first.end_ns <= timed.start_ns ||
      (full[0] != hidden.data() && is_at_rest(full[0][-1], *full[0])))
    first.start_ns = first.end_ns - length_ns(*full[0], *full[1]);
  if (TimeSpan& last = full.back()->first;
      last.start_ns >= timed.end_ns ||
      (full.back() != &hidden.back() && is_at_rest(full.back()[1], *full.back())))
    last.end_ns = last.start_ns + length_ns(*full.back(), *full.end()[-2]);
}

// Rounds that set the job up or shut it down lack the calls of a step.
TimeSpan span_of_steps(const Beats& beats, const std::vector<Round>& rounds,
                       const Counter& counter) {
  const auto is_step = [&](double calls) { return 3 * calls >= counter.mean; };
  const auto before = std::ranges::find_if(counter.calls, is_step) - counter.calls.begin();
  const auto after =
      std::find_if(counter.calls.rbegin(), counter.calls.rend(), is_step) - counter.calls.rbegin();
  return {before == 0 ? beats.span.start_ns : rounds.begin()[before].start_ns,
          after == 0 ? beats.span.end_ns : rounds.rbegin()[after].end_ns};
}

// A burst begins and ends anywhere in a round, and the rest of that round is among the counts.
// This is how many steps the counter's timed calls in a span make.
double timed_steps(const Counter& counter, TimeSpan span) {
  double calls = 0;
  const auto& stretches = counter.trail->stretches;
  for (auto own = std::ranges::lower_bound(stretches, span.start_ns, {},
                                           [](const auto& each) { return each.back().time_ns; });
       own != stretches.end() && own->front().time_ns < span.end_ns; ++own) {
    for (auto at = std::ranges::lower_bound(*own, span.start_ns, {}, &Trail::Call::time_ns);
         at != own->end() && at->time_ns < span.end_ns; ++at)
      calls += at->kind == counter.kind ? 1 : 0;
  }
  return calls / counter.mean;
}

// Gives the first and the last round of a burst only their share. `own` has one for each beat.
void cut_to_burst(std::span<Pieces::value_type> own, const Counter& counter) {
  const std::vector<Trail::Hidden>& hidden = counter.trail->hidden;
  const auto has_calls = [&](const Trail::Hidden& each) { return each.calls[counter.kind] > 0; };
  const int64_t last_ns = own.back().first.end_ns;
  const auto after = std::ranges::lower_bound(hidden, last_ns, {}, &TimeSpan::start_ns);
  const int64_t end_ns = after != hidden.end() ? after->start_ns + 1 : INT64_MAX;
  if (after != hidden.end() &&
      std::any_of(after, after + std::min<ptrdiff_t>(hidden.end() - after, 2), has_calls))
    own.back().second = timed_steps(counter, {last_ns, end_ns});
  if (after != hidden.begin() &&
      std::any_of(after - std::min<ptrdiff_t>(after - hidden.begin(), 2), after, has_calls))
    own[0].second =
        timed_steps(counter, {after[-1].end_ns, own.size() > 1 ? own[1].first.end_ns : end_ns});
}

// With the standard error of its number of steps, as a share of that.
std::pair<StepCurve, double> curve_of(const Trail& trail, const Beats& beats,
                                      const std::vector<Round>& rounds, const Counter& counter) {
  if (counter.trail == nullptr) return {{}, INFINITY};
  const TimeSpan kept = span_of_steps(beats, rounds, counter);
  Pieces pieces;
  // The loop may have begun anywhere after the stretch before its first, and likewise ended.
  TimeSpan reach{INT64_MIN, INT64_MAX};
  for (size_t stretch = 0; stretch < beats.calls.size(); ++stretch) {
    const std::vector<Trail::Call>& calls = trail.stretches[stretch];
    if (calls.front().time_ns < kept.start_ns && beats.calls[stretch].empty())
      reach.start_ns = calls.back().time_ns;
    if (calls.front().time_ns > kept.end_ns)
      reach.end_ns = std::min(reach.end_ns, calls.front().time_ns);
    const size_t first = pieces.size();
    for (const size_t at : beats.calls[stretch]) {
      if (calls[at].time_ns >= kept.start_ns && calls[at].time_ns <= kept.end_ns)
        pieces.push_back({{calls[at].time_ns, calls[at].time_ns}, 1});
    }
    if (pieces.size() > first) cut_to_burst(std::span(pieces).subspan(first), counter);
  }
  Pieces hidden;
  double hidden_steps = 0;
  for (const Trail::Hidden& each : counter.trail->hidden) {
    if (each.start_ns >= reach.start_ns && each.start_ns < reach.end_ns)
      hidden_steps += hidden.emplace_back(each, each.calls[counter.kind] / counter.mean).second;
  }
  fit_ends(hidden, kept);
  pieces.insert(pieces.end(), hidden.begin(), hidden.end());
  StepCurve curve(std::move(pieces));
  curve.trim();
  const double doubt = counter.doubt * hidden_steps / std::max(curve.steps(), 1.0);
  return {std::move(curve), doubt};
}

}  // namespace

StepCurve count_steps(const Trail& trail, const Beats& beats, const MoreTrails& others) {
  const std::vector<Round> rounds = rounds_of(trail, beats);
  Counter counter;
  // If each call was taken for a round, one call in each shows nothing. Only even lengths do.
  const double doubt_of_ones = beats.has_pattern ? 0 : unevenness_of(rounds);
  improve(counter, trail, rounds, doubt_of_ones);
  auto [curve, doubt] = curve_of(trail, beats, rounds, counter);
  if (doubt > kSlightDoubt && others) {
    const std::vector<Trail> more = others();
    for (const Trail& each : more) improve(counter, each, rounds, doubt_of_ones);
    std::tie(curve, doubt) = curve_of(trail, beats, rounds, counter);
  }
  return doubt < kMostDoubt ? curve : StepCurve();
}

}  // namespace perfwrap::model
