#include "analyzer/rules/pool_size.h"

#include <algorithm>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/launcher_line.h"
#include "analyzer/stacks/hot_spots.h"
#include "base/figures.h"

namespace perfwrap::rules {

Fix pool_size_fix(const Situation& situation, int total, const Text& alternative) {
  const Model& model = situation.model;
  const model::PoolShape shape = model::pool_shape(model.recording, model.workers);
  const int workers = std::max(total / shape.pools, 1);
  if (shape.pools > total) {
    return launch_fix(phrase("Run no more than {} of the {} at once.", total,
                             count_text(shape.pools, shape.workers > 1 ? "pool" : "program")));
  }
  const model::Worker& first = model.workers.list[0];
  const Text advice = phrase(
      "{}{}se {}{}. That can change the results, if they depend on the number of workers.",
      alternative, alternative.empty() ? "U" : "Or u", model::workers_text(model.workers, workers),
      shape.pools > 1 ? phrase(" in each of the {} pools", shape.pools) : "");
  if (first.is_task) {
    auto line = LauncherLine::find(situation, first.process);
    const bool grows = workers > shape.workers;
    // Slurm holds a launcher to the tasks that the job asked for, whatever CPUs they have.
    if (grows && model.recording.processes[first.process].setting(catalog::kSlurmJob)) {
      return launch_fix(
          advice + " Ask Slurm for as many tasks, and give the launcher no smaller count:",
          phrase("#SBATCH --ntasks={} --cpus-per-task=1", total));
    }
    if (line && line->set_task_count(workers, grows)) return line->as_fix(situation, advice);
    return launch_fix(advice + " Give that number to the launcher.");
  }
  if (first.kind == model::WorkerKind::Thread) {
    const auto runtime = model.recording.threads[model.workers.list.back().threads[0]].runtime();
    if (runtime) {
      return situation.run_with(advice, {{runtime->variable, std::to_string(workers)}});
    }
  }
  const Topic topic =
      first.kind == model::WorkerKind::Thread ? Topic::ThreadCount : Topic::ProcessCount;
  return after(advice, advice_on(model, {first.process, first.threads[0]}, topic, workers));
}

}  // namespace perfwrap::rules
