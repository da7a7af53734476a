#include "analyzer/rules/pool_size.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/model/hot_spots.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/launcher_line.h"

namespace perfwrap::rules {
namespace {

struct PythonPool {
  const char *path_part, *owner, *argument;
};
constexpr std::array<PythonPool, 6> kPythonPools = {{
    {"/stable_baselines3/", "Stable-Baselines3's make_vec_env", "n_envs"},
    {"/gymnasium/vector/", "Gymnasium's make_vec", "num_envs"},
    {"/torch/utils/data/", "the DataLoader", "num_workers"},
    {"/joblib/", "joblib or scikit-learn", "n_jobs"},
    {"/dask/", "Dask's compute", "num_workers"},
    {"/concurrent/futures/", "the executor", "max_workers"},
}};

// Whether each worker is a task of its own, and not one of a pool inside a task.
bool launcher_counts_workers(const model::Model& model) {
  const model::Worker& first = model.workers.list[0];
  return first.kind == model::WorkerKind::Rank ||
         (first.kind == model::WorkerKind::Process &&
          (first.name.starts_with("rank ") || first.name.starts_with("task ")));
}

}  // namespace

Fix pool_size_fix(const Situation& situation, int total, const std::string& alternative) {
  const Model& model = situation.model;
  const model::PoolShape shape = model::pool_shape(model.recording, model.workers);
  const int workers = std::max(total / shape.pools, 1);
  if (shape.pools > total) {
    return launch_fix(fmt::format("Run no more than {} of the {} at once.", total,
                                  count_text(shape.pools, shape.workers > 1 ? "pool" : "program")));
  }
  const model::Worker& first = model.workers.list[0];
  const spool::Program& program = model.recording.processes[first.process].program();
  const std::string advice = fmt::format(
      "{}{}se {}{}. That can change the results, if the batch size or the seeds follow the "
      "number of workers.",
      alternative, alternative.empty() ? "U" : " Or u", model::workers_text(model.workers, workers),
      shape.pools > 1 ? fmt::format(" in each of the {} pools", shape.pools) : "");
  if (first.kind == model::WorkerKind::Matlab) {
    // parpool refuses more workers than the profile allows.
    return paste_fix(advice + " In MATLAB:",
                     fmt::format("c = parcluster; c.NumWorkers = {0}; parpool(c, {0})", workers));
  }
  if (launcher_counts_workers(model)) {
    auto line = LauncherLine::find(situation, first.process);
    const bool grows = workers > shape.workers;
    // Slurm holds a launcher to the tasks that the job asked for, whatever CPUs they have.
    if (grows && model.recording.processes[first.process].setting("SLURM_JOB_ID")) {
      return launch_fix(
          advice + " Ask Slurm for as many tasks, and give the launcher no smaller count:",
          fmt::format("#SBATCH --ntasks={} --cpus-per-task=1", total));
    }
    if (line && line->set_task_count(workers, grows)) return line->as_fix(situation, advice);
    return launch_fix(advice + " Give that number to the launcher.");
  }
  if (first.kind == model::WorkerKind::Thread) {
    const auto runtime =
        model::runtime_of(model.recording.threads[model.workers.list.back().threads[0]]);
    if (runtime) {
      return situation.run_with(advice,
                                {{std::string(runtime->variable), std::to_string(workers)}});
    }
  }
  if (model::is_octave(program)) {
    return paste_fix(advice + " In Octave:", fmt::format("pararrayfun({}, ...)", workers));
  }
  for (const auto& [path_part, owner, argument] : kPythonPools) {
    if (model::works_in(model, first.threads[0], path_part))
      return paste_fix(fmt::format("{} For {}:", advice, owner),
                       fmt::format("{}={}", argument, workers));
  }
  if (model::is_python(program) && first.kind == model::WorkerKind::Process) {
    return paste_fix(advice + " Set it where the pool is made, for example:",
                     fmt::format("multiprocessing.Pool({})", workers));
  }
  return {.text = advice + " Set it where the program starts its workers."};
}

}  // namespace perfwrap::rules
