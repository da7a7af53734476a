// launch-refused: the launcher would not start the ranks as asked.

#include "analyzer/rules/launcher_line.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/ascend.h"
#include "catalog/refusals.h"
#include "catalog/slurm.h"

namespace perfwrap::rules {
namespace {

using catalog::Launcher;

// A launcher ends with an error for many reasons. It has refused only if no rank came to be.
bool failed_before_any_rank(const Recording& recording, int index) {
  const Process& launcher = recording.processes[index];
  if (!launcher.is_user_launcher() || launcher.exit_status.value_or(0) == 0 ||
      launcher.threads.empty())
    return false;
  const Thread& life = recording.threads[launcher.threads[0]];
  const bool is_srun = catalog::launcher_of(launcher.program()) == Launcher::Srun;
  return std::ranges::none_of(recording.processes, [&](const Process& each) {
    if (&each == &launcher || each.threads.empty()) return false;
    const int64_t born_ns = recording.threads[each.threads[0]].start_ns();
    const bool is_task = is_srun ? each.parent == kNone && each.setting(catalog::kSlurmStep)
                                 : each.setting(catalog::kMpirunRank).has_value();
    return is_task &&
           (each.parent == index || (each.agent != launcher.agent && born_ns >= life.start_ns() &&
                                     born_ns <= life.end_ns()));
  });
}

std::optional<catalog::Capacity> capacity_for(const Recording& recording, const Process& launcher) {
  // Other schedulers hand Open MPI their slots in files.
  if (launcher.setting(catalog::kOtherSchedulersJob)) return std::nullopt;
  const Node& node = recording.nodes[launcher.node];
  catalog::Capacity capacity{node.cores_in(node.permitted), node.permitted.size()};
  if (!launcher.setting(catalog::kSlurmJob)) return capacity;
  const auto sum = [&](std::string_view name) {
    return catalog::sum_of_counts(launcher.setting(name).value_or("")).value_or(0);
  };
  if (launcher.setting(catalog::kSlurmNodeCount) != "1" || !launcher.setting(catalog::kSlurmNode))
    capacity = {};
  capacity.slurm_tasks = sum(catalog::kSlurmTasksByNode);
  capacity.slurm_cpus = sum(catalog::kSlurmCpusByNode);
  if (launcher.setting(catalog::kSlurmShareOfTask))
    capacity.inherited_cpus = std::max<int64_t>(sum(catalog::kSlurmCpusOfTask), 1);
  return capacity;
}

// The nearest that is more than a shell, or else the outermost. Null for the command itself.
const Process* starter_of(const Recording& recording, const Process& launcher) {
  const Process* starter = nullptr;
  for (int above = launcher.parent;
       above != kNone && (starter == nullptr || catalog::is_shell(starter->program()));
       above = starter->parent) {
    starter = &recording.processes[above];
  }
  return starter;
}

void add_origin(Finding& finding, const Process& starter, int64_t ranks) {
  const Strings& words = starter.program().arguments;
  const std::string number = std::to_string(ranks);
  for (size_t at = 1; at < words.size(); ++at) {
    const bool follows_option = words[at] == number && words[at - 1].starts_with('-');
    if (!follows_option && !(words[at].starts_with('-') && words[at].ends_with("=" + number)))
      continue;
    finding.evidence.push_back(
        phrase("The {} may come from its own `{}`.", ranks,
               as_arguments(follows_option ? Strings{words[at - 1], number} : Strings{words[at]})));
    return;
  }
}

Fix refusal_fix(const Situation& situation, const catalog::Refusal& refusal, LauncherLine line) {
  Text advice = catalog::choices_text(refusal, line.launcher());
  if (!refusal.hyperthread_option.empty()) {
    advice += phrase(
        " Hyperthreads will gain little: two ranks on one core are each slower, and the others "
        "wait for them, so {} ranks may be no faster than {}.",
        refusal.ranks, refusal.fitting);
  }
  if (refusal.is_by_slurm && line.launcher() != Launcher::Srun)
    return launch_fix(advice + " In the batch script:", "#SBATCH " + refusal.directives);
  if (line.is_whole_command() && refusal.fitting > 0 &&
      line.set_task_count(static_cast<int>(refusal.fitting), false))
    return line.as_fix(situation, advice);
  if (!refusal.env.empty()) {
    return situation.run_with(
        phrase(
            "{} If you cannot change the launcher's line, this {} from outside:", advice,
            refusal.env_uses_hyperthreads ? "counts hyperthreads" : "lets the ranks share cores"),
        refusal.env);
  }
  if (!refusal.replaced_option.empty() && !line.is_whole_command())
    advice += phrase(" No variable helps, because the flag `{}` beats the environment.",
                     refusal.replaced_option);
  return launch_fix(advice);
}

Finding refusal_finding(const Situation& situation, const Process& launcher,
                        const LauncherLine& line, const catalog::Refusal& refusal,
                        const catalog::Capacity& capacity) {
  const Recording& recording = situation.model.recording;
  const Process* starter = starter_of(recording, launcher);
  Finding finding{.summary = phrase("{} refused to start {}. {}", line.name(),
                                    count_text(static_cast<double>(refusal.ranks),
                                               line.launcher() == Launcher::Srun ? "task" : "rank"),
                                    refusal.reason),
                  .fix = refusal_fix(situation, refusal, line),
                  .focus = {launcher.threads}};
  const auto program_at =
      static_cast<ptrdiff_t>(catalog::LauncherOptions(line.launcher(), line.words()).program_at());
  const Text command = as_command({line.words().begin(), line.words().begin() + program_at});
  const Text who = starter != nullptr
                       ? phrase("{} (pid {})", program_name(starter->program()), starter->pid)
                   : line.is_whole_command() ? "You"
                                             : program_name(launcher.programs.front());
  finding.evidence.push_back(
      phrase("{} ran `{} ...`, which ended with status {} before any of them started.", who,
             command, launcher.exit_status.value_or(0)));
  if (starter != nullptr) add_origin(finding, *starter, refusal.ranks);
  if (capacity.cpus > capacity.cores) {
    finding.evidence.push_back(
        phrase("{} counts {} CPUs here, but those are hyperthreads: there are {}.",
               starter != nullptr && catalog::is_python(starter->program()) ? "Python" : "Linux",
               capacity.cpus, count_text(static_cast<double>(capacity.cores), "core")));
  }
  finding.evidence.emplace_back("If its own message names another fault, mend that too.");
  return finding;
}

Answer judge_rank_tables(const Model& model) {
  const Recording& recording = model.recording;
  // A script that sets the variables one by one has them wrong in between, so those with a RANK_ID
  // count.
  for (int index = 0; index < count_of(recording.processes); ++index) {
    const Process& process = recording.processes[index];
    const bool is_worker =
        !process.threads.empty() && model.workers.worker_of[process.threads[0]] != kNone;
    if (!is_worker && !(process.setting("RANK_ID") && process.exit_status.value_or(0) != 0))
      continue;
    const site::Risks risks = site::rank_table_risks({recording, index});
    if (risks.empty()) continue;
    Found found;
    (recording.has_failed() && risks[0].is_error ? found.finding : found.note) =
        site::as_finding(risks);
    return found;
  }
  return Clear{};
}

Answer launch_refused(const Situation& situation) {
  const Recording& recording = situation.model.recording;
  std::optional<CannotJudge> unexplained;
  for (int index = 0; index < count_of(recording.processes); ++index) {
    if (!failed_before_any_rank(recording, index)) continue;
    const Process& launcher = recording.processes[index];
    const LauncherLine line = LauncherLine::of(situation, launcher);
    const auto capacity = capacity_for(recording, launcher);
    const auto refusal = capacity ? catalog::refusal_of(line.launcher(), line.words(),
                                                        launcher.program().settings, *capacity)
                                  : std::nullopt;
    if (refusal && capacity)
      return Found{.finding = refusal_finding(situation, launcher, line, *refusal, *capacity)};
    unexplained = {
        fmt::format("{} ended with status {} before any rank was seen, for a reason that only its "
                    "own message tells",
                    line.name(), launcher.exit_status.value_or(0))};
  }
  return unexplained ? Answer(*unexplained) : judge_rank_tables(situation.model);
}

}  // namespace

extern const Rule kLaunchRefusedRule{launch_refused, kAnyRun | kEndsTheJob};

}  // namespace perfwrap::rules
