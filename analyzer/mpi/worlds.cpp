#include "analyzer/mpi/worlds.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

struct Candidate {
  World world;
  std::pair<int, std::string> source;  // the launcher, or else the step
  int64_t start_ns = 0, end_ns = 0;

  [[nodiscard]] bool can_take(const Candidate& other) const {
    return world.size == other.world.size && start_ns <= other.end_ns && other.start_ns <= end_ns &&
           std::ranges::none_of(other.world.processes, [&](const auto& rank) {
             return world.processes.contains(rank.first);
           });
  }
};

std::vector<Candidate> merged(const std::vector<Candidate>& parts, bool across_sources) {
  std::vector<Candidate> result;
  for (const Candidate& part : parts) {
    const auto home = std::find_if(result.rbegin(), result.rend(), [&](const Candidate& each) {
      return (across_sources || each.source == part.source) && each.can_take(part);
    });
    if (home == result.rend()) {
      result.push_back(part);
      continue;
    }
    home->world.processes.insert(part.world.processes.begin(), part.world.processes.end());
    home->start_ns = std::min(home->start_ns, part.start_ns);
    home->end_ns = std::max(home->end_ns, part.end_ns);
  }
  return result;
}

}  // namespace

std::optional<std::string> given_rank(const Process& process) {
  const auto rank = process.setting(catalog::kMpiRank);
  return rank ? rank : process.setting(catalog::kSlurmTask);
}

bool has_unseen_mpi(const Recording& recording) {
  const auto is_rank = [](const Process& each) {
    return each.setting(catalog::kMpiRank).has_value();
  };
  return recording.is_attached() && std::ranges::any_of(recording.processes, is_rank);
}

bool has_unrecorded_step(const Recording& recording) {
  bool has_srun = false;
  bool has_task = false;
  for (const Process& process : recording.processes) {
    has_srun = has_srun || catalog::launcher_of(process.program()) == catalog::Launcher::Srun;
    has_task = has_task || (process.parent == kNone && process.setting(catalog::kSlurmStep) &&
                            catalog::launcher_of(process.program()) != catalog::Launcher::Srun);
  }
  return has_srun && !has_task;
}

int launcher_above(const Recording& recording, ProcessId process) {
  int above = recording.processes[process].parent;
  while (above != kNone && !recording.processes[above].is_user_launcher())
    above = recording.processes[above].parent;
  return above;
}

std::vector<World> find_worlds(const Recording& recording) {
  // The ranks of a short job can miss each other by the difference of two nodes' clocks.
  constexpr int64_t kClockSlackNs = 60'000'000'000;
  std::vector<Candidate> ranks;
  for (int index = 0; index < count_of(recording.processes); ++index) {
    const Process& process = recording.processes[index];
    if (!process.rank || process.threads.empty()) continue;
    const Thread& main = recording.threads[process.threads[0]];
    const int launcher = launcher_above(recording, index);
    ranks.push_back(
        {{process.world_size, {{*process.rank, index}}},
         {launcher, launcher == kNone ? process.setting(catalog::kSlurmStep).value_or("") : ""},
         main.start_ns(),
         main.end_ns() + kClockSlackNs});
  }
  std::ranges::stable_sort(ranks, {}, &Candidate::start_ns);
  // One mpirun's ranks on other nodes have its daemons above them, and so another source.
  std::vector<World> worlds;
  for (Candidate& each : merged(merged(ranks, false), true))
    worlds.push_back(std::move(each.world));
  return worlds;
}

}  // namespace perfwrap::model
