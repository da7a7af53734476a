#include "analyzer/waits/parts.h"

#include <cmath>
#include <numeric>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Of all the work in the two. More has moved from one role to another in a new phase.
constexpr double kMostDifference = 0.25;

using Load = Weights;  // how many threads are busy, by role

Load load_in(const Measurements& model, const Roles& roles, TimeSpan span) {
  Load load;
  model.ledger.windows.spread(span.start_ns, span.end_ns, [&](int window, double share) {
    for (const auto& node : model.ledger.nodes) {
      for (const Slice& slice : node[window].slices) {
        if (roles.of[slice.thread] != kNone)
          load[roles.of[slice.thread]] += share * busy_s_of(slice) / model.ledger.windows.length_s;
      }
    }
  });
  return load;
}

double difference_of(Load first, const Load& second) {
  double total = kSlightShare;
  for (const auto& [role, threads] : first) total += threads;
  for (const auto& [role, threads] : second) {
    total += threads;
    first[role] -= threads;
  }
  double difference = 0;
  for (const auto& [role, threads] : first) difference += std::abs(threads);
  return difference / total;
}

template <class Visit>
void each_piece(const Windows& windows, TimeSpan span, Visit visit) {
  for (int at = windows.at(span.start_ns); span.length_ns() > 0 && at < windows.count; ++at) {
    const int64_t end_ns =
        at + 1 < windows.count ? std::min(windows.start_ns(at + 1), span.end_ns) : span.end_ns;
    if (end_ns > span.start_ns) visit(at, TimeSpan{span.start_ns, end_ns});
    span.start_ns = std::max(span.start_ns, end_ns);
  }
}

}  // namespace

int64_t Part::place_of(int64_t time_ns) const {
  return stands_for.start_ns + std::llround(static_cast<double>(time_ns - start_ns) * weight);
}

std::vector<Part> find_parts(const Measurements& model, const Roles& roles, const Graph& graph,
                             const std::vector<bool>& is_matched) {
  const Windows& windows = model.ledger.windows;
  const int count = count_of(graph.bursts);
  std::vector<Part> parts;
  std::vector<Load> loads;
  for (const TimeSpan& burst : graph.bursts) {
    parts.push_back({burst, true, burst});
    loads.push_back(load_in(model, roles, burst));
  }
  for (int next = 0; next <= count; ++next) {
    const TimeSpan gap{next > 0 ? graph.bursts[next - 1].end_ns : 0,
                       next < count ? graph.bursts[next].start_ns : model.recording.wall_ns};
    std::vector<TimeSpan> pieces;
    each_piece(windows, gap, [&](int, TimeSpan piece) { pieces.push_back(piece); });
    const auto is_like = [&](int burst, TimeSpan piece) {
      return burst >= 0 && burst < count &&
             is_matched[windows.at(std::midpoint(piece.start_ns, piece.end_ns))] &&
             difference_of(load_in(model, roles, piece), loads[burst]) <= kMostDifference;
    };
    // Each burst reaches into the gap as far as most of that is like it.
    int first = 0;
    int end = count_of(pieces);
    const auto reach = [&](int burst, int from, int direction) {
      int best = 0;
      for (int length = 1, lead = 0, best_lead = 0; length <= end - first; ++length) {
        lead += is_like(burst, pieces[from + direction * (length - 1)]) ? 1 : -1;
        if (lead > best_lead) std::tie(best, best_lead) = std::pair(length, lead);
      }
      return best;
    };
    const int before = reach(next - 1, 0, 1);
    const int after = reach(next, end - 1, -1);
    const int shared = std::max(before + after - end, 0);
    first = before - shared / 2;
    end = std::max(end - after, first);
    if (first > 0) parts[next - 1].stands_for.end_ns = pieces[first - 1].end_ns;
    if (end < count_of(pieces)) parts[next].stands_for.start_ns = pieces[end].start_ns;
    for (int at = first; at < end; ++at) parts.push_back({pieces[at], false, pieces[at]});
  }
  for (Part& part : parts)
    part.weight = to_seconds(part.stands_for.length_ns()) / to_seconds(part.length_ns());
  std::ranges::sort(parts, {}, &TimeSpan::start_ns);
  return parts;
}

}  // namespace perfwrap::model
