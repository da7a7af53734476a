#include "analyzer/predict/delays.h"

#include "analyzer/predict/shares.h"

namespace perfwrap::model {

Delays find_delays(const Trace& trace) {
  const Model& model = *trace.model;
  const Windows& windows = model.ledger.windows;
  const auto counts = [&](ThreadId thread) {
    return thread != kNone && model.workers.is_active[thread];
  };
  double workers = 0;
  for (RoleId role = 0; role < count_of(model.roles.list); ++role) {
    for (const std::vector<int>& slot : model.roles.list[role].slots)
      workers += std::ranges::any_of(slot, counts) ? 1 : 0;
  }
  constexpr std::array<std::string_view, 9> kCauses = {
      "start", "restart", "memory", "storage", "transfer", "peer", "feeder", "unexplained", "gil"};
  std::vector<std::array<double, kCauses.size()>> lost_s(windows.count);
  // A second goes to the first of these that has it.
  const std::array<Share, 5> own_time = {starting(trace), restarting(trace), short_of_memory(model),
                                         on_storage(model), handing_over(trace)};
  trace.each_step([&](const PartTrace& part, const Lane& lane, const Step& step) {
    if (!step.takes_time() || !counts(lane.thread)) return;
    double left = 1;
    for (size_t cause = 0; cause < own_time.size() && left > 0; ++cause) {
      const double share = std::min(own_time[cause](lane, step), left);
      if (share <= 0) continue;
      left -= share;
      windows.spread(part.part->place_of(step.start_ns), part.part->place_of(step.end_ns - 1),
                     [&](int at, double own) {
                       lost_s[at][cause] += own * share * part.part->weight * step.seconds;
                     });
    }
  });
  for (const Blame& blame : model.waiting.blames) {
    if (!counts(blame.thread)) continue;
    const bool is_peer =
        blame.root != kNone && model.roles.of[blame.root] == model.roles.of[blame.thread];
    lost_s[blame.window][own_time.size() + (is_peer               ? 0
                                            : blame.root != kNone ? 1
                                                                  : 2)] += blame.seconds;
  }
  Delays delays;
  for (int at = 0; at < windows.count && workers > 0; ++at) {
    for (const auto& node : model.ledger.nodes) {
      for (const Slice& slice : node[at].slices)
        lost_s[at].back() += counts(slice.thread) ? slice.account.in[kOnGil] : 0;
    }
    for (size_t cause = 0; cause < kCauses.size(); ++cause) {
      if (lost_s[at][cause] > 0) delays[{at, kCauses[cause]}] = lost_s[at][cause] / workers;
    }
  }
  return delays;
}

}  // namespace perfwrap::model
