#include "analyzer/predict/overlap.h"

#include "analyzer/predict/shares.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// The time at work: summed over the members, in which any was, and of the busiest.
struct Overlap {
  double all_s = 0, any_s = 0, busiest_s = 0;
};

void add_burst(const PartTrace& part, const Share& work, Overlap& overlap) {
  std::vector<TimeSpan> spans;
  int64_t busiest_ns = 0;
  for (const Lane& lane : part.lanes) {
    int64_t done_ns = INT64_MIN;
    int64_t own_ns = 0;
    for (const Step& step : lane.steps) {
      // A stretch's time on a CPU and off it are two steps.
      if (step.start_ns < done_ns || work(lane, step) <= 0) continue;
      spans.push_back(step);
      done_ns = step.end_ns;
      own_ns += step.length_ns();
    }
    overlap.all_s += part.weight * to_seconds(own_ns);
    busiest_ns = std::max(busiest_ns, own_ns);
  }
  overlap.busiest_s += part.weight * to_seconds(busiest_ns);
  for (const TimeSpan& span : joined(std::move(spans)))
    overlap.any_s += part.weight * to_seconds(span.length_ns());
}

}  // namespace

double speed_with(const Trace& trace, RoleId role, int members) {
  const JobRole& own = trace.model->roles.list[role];
  const double size = own.size();
  if (own.size() == 1 || own.is_team) return members / size;
  const Share work = in_threads(own.members) * at_work();
  Overlap overlap;
  for (const PartTrace& part : trace.parts) {
    if (part.part->is_burst) add_burst(part, work, overlap);
  }
  const auto [all_s, any_s, busiest_s] = overlap;
  if (any_s <= 0) return members / size;
  if (members < size) {
    // One alone takes as long as all did together.
    const double at_once = std::min(all_s / any_s, size);
    return (1 + (at_once - 1) * (members - 1) / (size - 1)) / at_once;
  }
  // Neither one member that has most of the work, nor one that is late now and then, takes turns.
  const double in_turn = std::clamp(
      (any_s - busiest_s) / std::max(all_s - busiest_s, any_s * (1 - 1 / size)), 0.0, 1.0);
  return 1 / (in_turn + (1 - in_turn) * size / members);
}

}  // namespace perfwrap::model
