#include "analyzer/waits/efficiency.h"

#include <numeric>

#include "analyzer/mpi/worlds.h"
#include "base/clock.h"

namespace perfwrap::model {

std::optional<Efficiency> measure_efficiency(const Model& model, const Team& team) {
  if (team.members.size() < 2 || has_unseen_mpi(model.recording)) return std::nullopt;
  const Windows& windows = model.ledger.windows;
  std::vector<double> useful_s(team.members.size());
  int64_t start_ns = team.of_ranks ? INT64_MAX : team.start_ns;
  int64_t end_ns = team.of_ranks ? INT64_MIN : team.end_ns;
  Account all;
  bool has_queue_times = true;
  for (size_t i = 0; i < team.members.size(); ++i) {
    const TeamMember& member = team.members[i];
    const Process& process = model.recording.processes[member.process];
    has_queue_times =
        has_queue_times && model.recording.nodes[process.node].description.has_queue_times != 0;
    for (const ThreadId thread : member.threads) all.add(model.ledger.threads[thread]);
    if (!team.of_ranks) continue;
    const RankWaits& rank = model.mpi.ranks.at(member.process);
    // This includes a call that never ended. Of several threads in MPI, the one that is there most.
    double inside_s = 0;
    for (const ThreadId thread : process.threads)
      inside_s = std::max(inside_s, to_seconds(model.recording.threads[thread].totals().mpi_ns));
    useful_s[i] = std::max(to_seconds(rank.end_ns - rank.start_ns) -
                               std::max(inside_s - rank.total.setup_s, 0.0) - rank.between_polls_s,
                           0.0);
    start_ns = std::min(start_ns, rank.start_ns);
    end_ns = std::max(end_ns, rank.end_ns);
  }
  for (int at = windows.at(start_ns); at <= windows.at(end_ns) && !team.of_ranks; ++at) {
    for (size_t i = 0; i < team.members.size(); ++i) {
      std::map<int, double> lives;  // the busiest thread of each
      for (const ThreadId thread : team.members[i].threads) {
        const Slice* slice = model.slice(thread, at);
        double& most_s = lives[model.recording.threads[thread].process];
        if (slice != nullptr) most_s = std::max(most_s, busy_s_of(*slice));
      }
      for (const auto& [process, busy_s] : lives) useful_s[i] += busy_s;
    }
  }
  const double most_s = std::ranges::max(useful_s);
  if (most_s <= 0 || end_ns <= start_ns) return std::nullopt;
  const double mean_s =
      std::accumulate(useful_s.begin(), useful_s.end(), 0.0) / static_cast<double>(useful_s.size());
  Efficiency efficiency{to_seconds(end_ns - start_ns), mean_s / most_s};
  efficiency.communication = std::min(most_s / efficiency.span_s, 1.0);
  if (has_queue_times && all.runnable_s() > 0)
    efficiency.cpu_availability = all.cpu_s() / all.runnable_s();
  const double working_s = all.in[kWorking] + all.in[kInKernel];
  if (working_s > 0 && (all.overhead_s > 0 || model.recording.has_running_stacks()))
    efficiency.computing = 1 - all.overhead_s / working_s;
  return efficiency;
}

}  // namespace perfwrap::model
