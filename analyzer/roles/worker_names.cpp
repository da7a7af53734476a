#include "analyzer/roles/worker_names.h"

#include <fmt/core.h>

#include "analyzer/roles/groups.h"
#include "base/weights.h"

namespace perfwrap::model {
namespace {

// The first setting that tells all the workers of a pool apart.
std::string numbering_setting(const Recording& recording, const ById<WorkerId, Worker>& list) {
  const std::string names = fmt::format("{}{}{} {}", catalog::kTrainingRank, catalog::kMpirunRank,
                                        catalog::kSlurmTask, catalog::kPbsTask);
  for (const std::string_view name : split(names, ' ')) {
    std::set<std::string> values;
    size_t workers = 0;
    for (const Worker& worker : list) {
      if (worker.kind != WorkerKind::Process) continue;
      ++workers;
      if (const auto value = recording.processes[worker.process].setting(name))
        values.insert(*value);
    }
    if (workers > 1 && values.size() == workers) return std::string(name);
  }
  return "";
}

// A framework's daemon starts all its workers alike, so each is known by the outermost of the
// user's functions that it ran most: its task, or the class of its actor.
std::string task_of(const Recording& recording, const StackIndex& stacks, const Worker& worker) {
  if (!is_daemons_child(recording, recording.processes[worker.process])) return "";
  std::map<std::string, int> seen;
  for (const ThreadId thread : worker.threads) {
    recording.each_state_sample(thread, [&](const Round&, const StateSample& sample) {
      FrameId outermost;
      for (StackId at = sample.stack; at != kNone && stacks.facts[at].user_frame != kNone;
           at = recording.stacks[at].caller)
        outermost = stacks.facts[at].user_frame;
      if (outermost == kNone || stacks.of(sample).importing) return;
      const Frame& frame = recording.frames[outermost];
      ++seen[frame.class_name.empty() ? frame.place.function : frame.class_name];
    });
  }
  return seen.empty() ? "" : largest(seen).first;
}

}  // namespace

void name_workers(const Recording& recording, const StackIndex& stacks,
                  ById<WorkerId, Worker>& list) {
  const std::string setting = numbering_setting(recording, list);
  const auto place_of = [&](const Worker& worker) -> std::tuple<WorkerKind, int64_t, std::string> {
    const Process& process = recording.processes[worker.process];
    if (worker.kind == WorkerKind::Rank) return {worker.kind, *process.rank, ""};
    if (worker.kind != WorkerKind::Process || setting.empty()) return {worker.kind, 0, ""};
    const std::string label(*process.setting(setting));
    return {worker.kind, parse_integer(label).value_or(0), label};
  };
  std::ranges::stable_sort(list, {}, place_of);
  std::map<WorkerKind, int> counts;
  std::map<std::string, int> uses;
  for (Worker& worker : list) {
    const Process& process = recording.processes[worker.process];
    const int number = ++counts[worker.kind];
    if (worker.kind == WorkerKind::Rank) {
      worker.is_task = true;
      worker.name = fmt::format("rank {}", *process.rank);
    } else if (worker.kind == WorkerKind::Matlab) {
      worker.name = fmt::format("MATLAB worker {}", number);
    } else if (worker.kind == WorkerKind::Thread) {
      worker.name = fmt::format("thread {}", number);
    } else if (!setting.empty()) {
      worker.is_task = true;
      worker.name = fmt::format(
          "{} {}", setting == catalog::kSlurmTask || setting == catalog::kPbsTask ? "task" : "rank",
          *process.setting(setting));
    } else if (const std::string task = task_of(recording, stacks, worker); !task.empty()) {
      worker.name = fmt::format("{} {}", task, ++uses[task]);
    } else {
      worker.name =
          list.size() > 1 ? fmt::format("worker {}", number) : program_name(process.program());
    }
    // Two launchers in one run each have a rank 0.
    if (const int use = ++uses[worker.name]; use > 1) worker.name += fmt::format(" ({})", use);
  }
}

}  // namespace perfwrap::model
