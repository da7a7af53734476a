#include "analyzer/waits/delays/memory_delays.h"

#include "analyzer/ledger/memory.h"

namespace perfwrap::model {
namespace {

// A second. A program that merely streams files through a full page cache has none.
constexpr double kLeastFaults = 5;

std::vector<double> major_faults(const Model& model, const std::vector<int>& threads) {
  std::vector<double> faults(model.ledger.windows.count);
  for (const ThreadId thread : threads) {
    const auto& samples = model.recording.threads[thread].samples;
    for (size_t i = 1; i < samples.size(); ++i) {
      const double grown = static_cast<double>(samples[i].major_faults) -
                           static_cast<double>(samples[i - 1].major_faults);
      if (grown > 0)
        model.ledger.windows.spread(samples[i - 1].time_ns, samples[i].time_ns,
                                    [&](int at, double share) { faults[at] += share * grown; });
    }
  }
  return faults;
}

}  // namespace

void add_memory_delays(TeamWindows& part, const std::vector<int>& feeders) {
  const double length_s = part.model.ledger.windows.length_s;
  std::vector<int> threads = feeders;
  for (const TeamMember& member : part.team.members)
    threads.insert(threads.end(), member.threads.begin(), member.threads.end());
  const std::vector<double> faults = major_faults(part.model, threads);
  for (const auto& [window, members] : part.members) {
    const bool faulting = faults[window] >= kLeastFaults * length_s;
    double paging_s = 0;
    double stall_s = 0;
    for (const Shortage& each :
         find_shortages(part.model.recording, static_cast<int64_t>(window * length_s * 1e9),
                        static_cast<int64_t>((window + 1) * length_s * 1e9))) {
      if (each.reclaims + each.swap_ins <= 0) continue;
      if (faulting) paging_s = length_s;
      // A node's stalls may be another job's.
      if (faulting || each.cgroup != kNone) stall_s = std::max(stall_s, each.stall_s.value_or(0));
    }
    auto& costs = part.costs[window];
    const double moved_s = std::min(costs[kForStorage].wall_s, std::max(paging_s, stall_s));
    double kernel_s = 0;
    for (const MemberTime& time : members) kernel_s += time.account.in[kInKernel] / part.size();
    const double freeing_s = std::clamp(stall_s - moved_s, 0.0, kernel_s);
    costs[kForStorage].wall_s -= moved_s;
    costs[kForMemory] = {moved_s + freeing_s, freeing_s * part.size()};
  }
}

}  // namespace perfwrap::model
