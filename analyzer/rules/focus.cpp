#include "analyzer/rules/focus.h"

namespace perfwrap::rules {
namespace {

constexpr double kFairPart = 0.25, kNearlyAll = 0.95;

}  // namespace

std::vector<int> heaviest(const Weights& threads) {
  double most_s = 0;
  for (const auto& [thread, seconds] : threads) most_s = std::max(most_s, seconds);
  std::vector<int> chosen;
  for (const auto& [thread, seconds] : threads) {
    if (seconds > kFairPart * most_s) chosen.push_back(thread);
  }
  return chosen;
}

std::vector<int> threads_most_in(const model::Model& model, model::State state) {
  Weights threads;
  for (ThreadId thread = 0; thread < count_of(model.ledger.threads); ++thread) {
    if (model.workers.is_active[thread]) threads[thread] = model.ledger.threads[thread].in[state];
  }
  return heaviest(threads);
}

std::optional<Focus::Span> span_of_gain(const model::Model& model, const model::Outcome& before,
                                        const model::Outcome& after) {
  const Windows& windows = model.ledger.windows;
  std::vector<double> gained_s = {0};  // up to each window
  for (int at = 0; at < windows.count; ++at) {
    // The critical path may take another way through a window, and come back in the next.
    gained_s.push_back(gained_s.back() + before.windows_s[at] - after.windows_s[at]);
  }
  if (gained_s.back() <= 0) return std::nullopt;
  int first = 0;
  int end = windows.count;
  for (int from = 0, to = 0; from < windows.count; ++from) {
    while (to <= windows.count && gained_s[to] - gained_s[from] < kNearlyAll * gained_s.back())
      ++to;
    if (to <= windows.count && to - from < end - first) std::tie(first, end) = std::pair(from, to);
  }
  // The span goes on for as long as the loss does, so that it does not end in the middle of it.
  const double least_s = kFairPart * (gained_s[end] - gained_s[first]) / (end - first);
  while (first > 0 && gained_s[first] - gained_s[first - 1] >= least_s) --first;
  while (end < windows.count && gained_s[end + 1] - gained_s[end] >= least_s) ++end;
  if (end - first > model::kUsualShare * windows.count) return std::nullopt;
  return Focus::Span{first * windows.length_s, end * windows.length_s};
}

}  // namespace perfwrap::rules
