#include "analyzer/rules/advice.h"

#include "analyzer/rules/launcher_line.h"
#include "analyzer/stacks/hot_spots.h"
#include "base/figures.h"
#include "catalog/python.h"
#include "catalog/slurm.h"

namespace perfwrap::rules {
namespace {

bool shows(const Model& model, Subject subject, const catalog::Sign& sign, bool in_its_thread) {
  const Process& process = model.recording.processes[subject.process];
  switch (sign.place) {
    case catalog::Sign::kExecutable:
      return base_name(process.program().executable).starts_with(sign.text);
    case catalog::Sign::kArgument:
      return std::ranges::count(process.program().arguments, sign.text) > 0;
    case catalog::Sign::kSetting:
      return process.setting(sign.text).has_value();
    case catalog::Sign::kFileAtFault:
      return subject.stacks != nullptr &&
             2 * model::share_through(model, *subject.stacks, [&](const Frame& frame) {
               return contains(frame.place.file, sign.text);
             }) > 1;
    case catalog::Sign::kPythonFile:
      break;
  }
  if (in_its_thread) return model::works_in(model, subject.thread, sign.text);
  // A library imports many files that the job never uses.
  for (StackId stack = 0; stack < count_of(model.recording.stacks); ++stack) {
    const Frame& frame = model.recording.frames[model.recording.stacks[stack].frame];
    if (frame.module == kNone && !model.stacks.facts[stack].importing &&
        frame.place.function != catalog::kTopLevel && contains(frame.place.file, sign.text))
      return true;
  }
  return false;
}

}  // namespace

bool uses(const Model& model, Subject subject, Software software, bool in_its_thread) {
  if (software == Software::OpenMp) {
    return subject.thread != kNone &&
           std::ranges::any_of(model.recording.processes[subject.process].threads, [&](int thread) {
             const auto runtime = model.recording.threads[thread].runtime();
             return runtime && runtime->is_openmp &&
                    (thread == subject.thread || model.roles.master_of[thread] == subject.thread);
           });
  }
  return software == Software::Any ||
         std::ranges::any_of(catalog::kSigns, [&](const catalog::Sign& sign) {
           return sign.software == software && shows(model, subject, sign, in_its_thread);
         });
}

const catalog::Advice* find_advice(const Model& model, Subject subject, Topic topic) {
  for (const catalog::Advice& advice : catalog::all_advice()) {
    if (advice.topic == topic && uses(model, subject, advice.software, advice.is_of_worker))
      return &advice;
  }
  return nullptr;
}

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
          phrase(
              "#SBATCH --ntasks={} {}", total,
              catalog::cpus_option(model.recording.processes[first.process].program().settings, 1,
                                   total / count_of(model.worker_nodes) +
                                       (total % count_of(model.worker_nodes) > 0 ? 1 : 0))));
    }
    if (line && line->set_task_count(workers, grows)) return line->as_fix(situation, advice);
    return launch_fix(advice + " Give that number to the launcher.");
  }
  if (first.kind == model::WorkerKind::Thread) {
    const auto runtime = model.recording.threads[model.workers.list.back().threads[0]].runtime();
    if (runtime) return situation.run_with(advice, {{runtime->variable, std::to_string(workers)}});
  }
  const Topic topic =
      first.kind == model::WorkerKind::Thread ? Topic::ThreadCount : Topic::ProcessCount;
  return after(advice, advice_on(model, {first.process, first.threads[0]}, topic, workers));
}

}  // namespace perfwrap::rules
