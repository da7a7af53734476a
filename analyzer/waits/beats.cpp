#include "analyzer/waits/beats.h"

#include <cmath>
#include <numeric>

#include "base/median.h"

namespace perfwrap::model {
namespace {

// More calls of one symbol in a row are a loop of their own, between phases that have none.
constexpr size_t kMostCallsInRound = 24;
// Gaps that differ by less than this factor are alike, and by more than the second of two kinds.
constexpr double kAlike = 1.6, kApart = 5;

struct Occurrence {
  size_t call = 0;
  double gap_ns = 0;  // since the one before; 0 for the first of a stretch
  bool has_received = false, has_given = false;  // since then, or by this call
};
using Occurrences = std::vector<std::vector<Occurrence>>;  // by stretch

std::vector<double> gaps_of(const Occurrences& all) {
  std::vector<double> gaps;
  for (const auto& stretch : all) {
    for (size_t at = 1; at < stretch.size(); ++at) gaps.push_back(stretch[at].gap_ns);
  }
  return gaps;
}

double distance_of(const Occurrence& first, const Occurrence& second, double floor_ns) {
  return std::abs(std::log((first.gap_ns + floor_ns) / (second.gap_ns + floor_ns))) +
         (first.has_received != second.has_received || first.has_given != second.has_given ? 1 : 0);
}

// After how many calls the gaps repeat, or 1.
size_t period_of(const Occurrences& all, const std::vector<double>& gaps) {
  constexpr size_t kMostCompared = 4000;
  // Gaps far below the usual differ only by noise.
  const double floor_ns = quantile_of(gaps, 0.9) / 50;
  std::vector<double> distances = {INFINITY};
  for (size_t lag = 1; lag <= kMostCallsInRound; ++lag) {
    std::vector<double> own;
    for (const auto& stretch : all) {
      for (size_t at = lag + 1; at < stretch.size() && own.size() < kMostCompared; ++at)
        own.push_back(distance_of(stretch[at], stretch[at - lag], floor_ns));
    }
    if (own.size() < lag * (kLeastSteps - 2)) break;
    distances.push_back(std::reduce(own.begin(), own.end()) / count_of(own));
  }
  if (distances.size() < 3) return 1;
  // Multiples of the period fit as well as it does.
  const double best = std::ranges::min(distances);
  if (2 * best > distances[1] || distances[1] - best < std::log(kAlike) / 2) return 1;
  return std::ranges::find_if(
             distances, [&](double each) { return each < best + (distances[1] - best) / 4; }) -
         distances.begin();
}

// Whether they are whole steps, of which one in so many is longer, as for a checkpoint.
bool are_whole_steps(const Occurrences& all, const std::vector<double>& gaps) {
  const double usual_ns = median_of(gaps);
  double alike = 0;
  double alike_ns = 0;
  double giving = 0;
  for (const auto& stretch : all)
    giving += static_cast<double>(std::ranges::count(stretch, true, &Occurrence::has_given));
  // In a step it gives and takes, unless it is at the end of a pipeline.
  const bool gives = kMostCallsInRound * giving > count_of(gaps);
  for (const auto& stretch : all) {
    for (const Occurrence& each : stretch) {
      if (!each.has_received || (gives && !each.has_given) || each.gap_ns * kAlike < usual_ns ||
          each.gap_ns > kAlike * usual_ns)
        continue;
      ++alike;
      alike_ns += each.gap_ns;
    }
  }
  return 3 * alike > 2 * count_of(gaps) && 10 * alike_ns > std::reduce(gaps.begin(), gaps.end());
}

// Calls with less than this between them are of one round. 0 if the gaps show no such two kinds.
double clump_ns_of(std::vector<double> gaps) {
  std::ranges::sort(gaps, std::greater());
  for (auto first = gaps.begin(); gaps.end() - first >= kLeastSteps;) {
    // The shortest of those that have nearly all the time.
    auto last = first;
    for (double left_ns = 0.9 * std::reduce(first, gaps.end()); (left_ns -= *last) > 0;) ++last;
    const auto end_of = [&](double least_ns) {
      return std::ranges::lower_bound(first, gaps.end(), least_ns, std::greater());
    };
    const auto end = std::max(end_of(*last / kApart), last + 1);
    if (end - first < kLeastSteps - 1 ||
        static_cast<size_t>(gaps.end() - first) > kMostCallsInRound * (end - first)) {
      first = std::max(end_of(*last / kAlike), last + 1);
      continue;
    }
    return 10 * (end - end_of(*last / 2)) < end - first ? *last / kApart : 0;
  }
  return 0;
}

// Without the few rounds that were far longer than the others.
double busy_ns_of(const Trail& trail, const Beats& beats) {
  std::vector<double> rounds_ns;
  for (size_t stretch = 0; stretch < beats.calls.size(); ++stretch) {
    const std::vector<size_t>& own = beats.calls[stretch];
    for (size_t at = 1; at < own.size(); ++at)
      rounds_ns.push_back(static_cast<double>(trail.stretches[stretch][own[at]].time_ns -
                                              trail.stretches[stretch][own[at - 1]].time_ns));
  }
  std::ranges::sort(rounds_ns);
  return std::reduce(rounds_ns.begin(), rounds_ns.end() - std::min(count_of(rounds_ns), 2));
}

Occurrences every(size_t period, const Occurrences& all) {
  Occurrences result(all.size());
  for (size_t stretch = 0; stretch < all.size(); ++stretch) {
    Occurrence sum;
    for (size_t at = 0; at < all[stretch].size(); ++at) {
      const Occurrence& each = all[stretch][at];
      sum = {each.call, sum.gap_ns + each.gap_ns, sum.has_received || each.has_received,
             sum.has_given || each.has_given};
      if (at % period == 0) result[stretch].push_back(std::exchange(sum, {}));
    }
  }
  return result;
}

// Whether there are about as many clumps as periods, but some have a call more or less.
bool slips(const Occurrences& all, size_t period, double clump_ns) {
  double periods = 0;
  double clumps = 0;
  double in_step = 0;  // clumps that begin at the same place in their period
  for (const auto& stretch : all) {
    std::vector<double> by_place(period);
    for (size_t at = 1; at < stretch.size(); ++at) {
      by_place[at % period] += stretch[at].gap_ns >= clump_ns ? 1 : 0;
      periods += 1 / static_cast<double>(period);
    }
    clumps += std::reduce(by_place.begin(), by_place.end());
    in_step += std::ranges::max(by_place);
  }
  return clumps < kAlike * periods && periods < kAlike * clumps && 10 * in_step < 9 * periods;
}

// If it hands out many tasks in a row, and then spends most of the time awaiting them together:
// the gap that tells such a wait from the short ones on the way. Otherwise 0.
double gathering_ns_of(const Occurrences& all, const std::vector<double>& gaps) {
  const double long_ns = kMostCallsInRound * median_of(gaps);
  size_t receipts = 0;
  size_t gatherings = 0;
  double awaited_ns = 0;
  for (const auto& stretch : all) {
    for (const Occurrence& each : stretch) {
      receipts += each.has_received ? 1 : 0;
      if (!each.has_received || each.gap_ns < long_ns) continue;
      ++gatherings;
      awaited_ns += each.gap_ns;
    }
  }
  return 2 * receipts < gaps.size() && kLeastSteps * gatherings < gaps.size() &&
                 2 * awaited_ns > std::reduce(gaps.begin(), gaps.end())
             ? long_ns
             : 0;
}

Beats beats_of(const Trail& trail, int symbol, const Occurrences& all) {
  Beats beats{symbol, {all.size(), std::vector<size_t>()}, 0, {INT64_MAX, INT64_MIN}};
  const std::vector<double> gaps = gaps_of(all);
  if (count_of(gaps) < kLeastSteps - 1) return beats;
  const bool are_steps = are_whole_steps(all, gaps);
  const double gathering_ns = gathering_ns_of(all, gaps);
  const bool are_tasks = gathering_ns > 0;
  size_t period = are_steps || are_tasks ? 1 : period_of(all, gaps);
  if (period > 1) {
    // A short pattern may repeat within a round, with other gaps between its copies.
    const Occurrences copies = every(period, all);
    if (const auto longer = gaps_of(copies);
        count_of(longer) >= kLeastSteps && !are_whole_steps(copies, longer))
      period *= period_of(copies, longer);
  }
  double clump_ns = are_steps ? median_of(gaps) / kApart : clump_ns_of(gaps);
  if (period > 1 && clump_ns > 0 && slips(all, period, clump_ns)) period = 1;
  if (period > 1 || are_tasks) clump_ns = gathering_ns;
  // Calls that are quicker than the clock come in clumps only by rounding.
  if (!are_steps && std::max(clump_ns, quantile_of(gaps, 0.9)) <= trail.resolution_ns) {
    period = 1;
    clump_ns = 0;
  }
  for (size_t stretch = 0; stretch < all.size(); ++stretch) {
    // A stretch begins anywhere in a round.
    for (size_t at = stretch % period; at < all[stretch].size(); at += period) {
      const Occurrence& each = all[stretch][at];
      if ((are_tasks && !each.has_received) || (at > 0 && each.gap_ns < clump_ns)) continue;
      beats.rounds += beats.calls[stretch].empty() ? 0 : 1;
      beats.calls[stretch].push_back(each.call);
      beats.span.end_ns = trail.stretches[stretch][each.call].time_ns;
      beats.span.start_ns = std::min(beats.span.start_ns, beats.span.end_ns);
    }
  }
  beats.votes = are_tasks ? count_of(gaps) : beats.rounds;
  beats.busy_ns = busy_ns_of(trail, beats);
  beats.has_pattern = period > 1 || clump_ns > 0;
  return beats;
}

std::vector<Occurrences> occurrences_in(const Trail& trail) {
  std::vector<int> counts(trail.symbols.size());
  for (const auto& calls : trail.stretches) {
    for (const Trail::Call& call : calls) {
      if (call.symbol != kNone) ++counts[call.symbol];
    }
  }
  constexpr size_t kMostSymbols = 128;
  std::vector<int> sorted = counts;
  std::ranges::sort(sorted, std::greater());
  const int least = std::max(sorted.size() > kMostSymbols ? sorted[kMostSymbols] : 0, kLeastSteps);
  std::vector<Occurrences> all(counts.size());
  for (size_t symbol = 0, kept = 0; symbol < counts.size() && kept < 2 * kMostSymbols; ++symbol) {
    if (counts[symbol] < least) continue;
    all[symbol].resize(trail.stretches.size());
    ++kept;
  }
  for (size_t stretch = 0; stretch < trail.stretches.size(); ++stretch) {
    const std::vector<Trail::Call>& calls = trail.stretches[stretch];
    size_t last_receipt = 0;
    size_t last_gift = 0;
    // A burst that opens during a wait has the whole of the round after it.
    const auto first_that = [&](bool Trail::Call::*does) -> size_t {
      return std::ranges::find(calls, true, does) - calls.begin();
    };
    const size_t first_gift = first_that(&Trail::Call::gives);
    const bool opens_in_wait = first_that(&Trail::Call::receives) < first_gift;
    for (size_t at = 0; at < calls.size(); ++at) {
      if (calls[at].receives) last_receipt = at;
      if (calls[at].gives) last_gift = at;
      if (calls[at].symbol == kNone || all[calls[at].symbol].empty()) continue;
      std::vector<Occurrence>& own = all[calls[at].symbol][stretch];
      own.push_back(own.empty()
                        ? Occurrence{at, 0, opens_in_wait && at == first_gift}
                        : Occurrence{at,
                                     std::max(static_cast<double>(calls[at].time_ns -
                                                                  calls[own.back().call].time_ns),
                                              1.0),
                                     last_receipt > own.back().call, last_gift > own.back().call});
    }
  }
  return all;
}

bool agree(double first, double second) {
  return std::abs(first - second) <= 1 + kSlightShare * std::max(first, second);
}

// Of those that go on for long, the one with which most rounds agree.
Beats elect(const Trail& trail, const std::vector<Beats>& all) {
  const double longest_ns = std::ranges::max_element(all, {}, &Beats::busy_ns)->busy_ns;
  std::vector<const Beats*> lasting;
  for (const Beats& each : all) {
    if (2 * each.busy_ns >= longest_ns) lasting.push_back(&each);
  }
  const Beats* best = std::ranges::max(lasting, {}, [&](const Beats* each) {
    double votes = 0;
    for (const Beats* other : lasting)
      votes += agree(each->rounds, other->rounds) ? other->votes : 0;
    // Calls that show no pattern, and that no others match in number, are hardly rounds.
    return std::tuple(each->has_pattern || votes > each->votes, votes, -each->span.length_ns());
  });
  // A step of two or three stages, which all ranks end together.
  for (const int stages : {2, 3}) {
    for (const Beats* each : lasting) {
      if (trail.symbols[each->symbol].meets_all && !trail.symbols[best->symbol].meets_all &&
          agree(each->rounds, static_cast<double>(best->rounds) / stages))
        return *each;
    }
  }
  return *best;
}

}  // namespace

bool Beats::overlaps(const Beats& other) const {
  return 2 * (std::min(span.end_ns, other.span.end_ns) -
              std::max(span.start_ns, other.span.start_ns)) >=
         std::min(span.length_ns(), other.span.length_ns());
}

std::vector<Beats> find_beats(const Trail& trail) {
  std::vector<Beats> all;
  const std::vector<Occurrences> occurrences = occurrences_in(trail);
  for (int symbol = 0; symbol < count_of(occurrences); ++symbol) {
    if (Beats own = beats_of(trail, symbol, occurrences[symbol]); own.rounds >= kLeastSteps - 1)
      all.push_back(std::move(own));
  }
  std::vector<Beats> loops;
  while (!all.empty()) {
    const Beats& taken = loops.emplace_back(elect(trail, all));
    std::erase_if(all, [&](const Beats& each) {
      return each.symbol == taken.symbol ||
             (each.overlaps(taken) && (taken.has_pattern || !each.has_pattern));
    });
  }
  return loops;
}

}  // namespace perfwrap::model
