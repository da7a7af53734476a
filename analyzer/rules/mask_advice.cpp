#include "analyzer/rules/mask_advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/model/masks.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/launcher_line.h"
#include "common/clock.h"
#include "common/placeholders.h"

namespace perfwrap::rules {
namespace {

using model::Launcher;
using model::MaskOrigin;

struct Case {
  const Situation& situation;
  int thread;
  MaskOrigin origin;

  [[nodiscard]] const Recording& recording() const { return situation.model.recording; }
  [[nodiscard]] int process() const { return recording().threads[thread].process; }
  [[nodiscard]] const Process& owner() const { return recording().process_of(origin.thread); }
  [[nodiscard]] const CpuSet& mask() const { return origin.entry->cpus; }
  [[nodiscard]] const CpuSet& allocated() const {
    return situation.model.allocations[owner().node].cpus;
  }
};

// What the setter was running when it set the mask: often a launcher's child before its exec.
const spool::Program& setting_program(const Case& it) {
  const MaskEntry& entry = *it.origin.entry;
  const Process& setter =
      entry.setter != kNone ? it.recording().processes[entry.setter] : it.owner();
  const spool::Program* program = &setter.programs.front();
  for (const spool::Program& each : setter.programs) {
    if (each.time_ns <= entry.time_ns) program = &each;
  }
  return *program;
}

// Of its own step, and of the steps that ran beside it.
int slurm_tasks_on_node(const Case& it) {
  const Recording& recording = it.recording();
  const Thread& own = recording.threads[it.owner().threads[0]];
  const int64_t middle_ns = (own.start_ns() + own.end_ns()) / 2;
  return static_cast<int>(std::count_if(
      recording.processes.begin(), recording.processes.end(), [&](const Process& process) {
        const auto step = process.setting("SLURM_STEP_ID");
        if (process.node != it.owner().node || process.parent != kNone || process.threads.empty() ||
            !step)
          return false;
        const Thread& main = recording.threads[process.threads[0]];
        return step == it.owner().setting("SLURM_STEP_ID") ||
               (main.start_ns() < middle_ns && middle_ns < main.end_ns());
      }));
}

MaskAdvice from_slurm(const Case& it) {
  auto line = LauncherLine::find(it.situation, it.process());
  if (line && line->launcher() != Launcher::Srun) line.reset();
  const int share = it.allocated().size() / std::max(slurm_tasks_on_node(it), 1);
  const auto requested = parse_integer(
      find_setting(it.recording().launch.settings, "SLURM_CPUS_PER_TASK").value_or(""));
  MaskAdvice advice{{fmt::format("Slurm gave the task {}, of the {} that the job has on this node.",
                                 count_text(it.mask().size(), "CPU"), it.allocated().size())}};
  Strings option = {"--cpu-bind=none"};
  std::string what = "Let the tasks use all of the job's CPUs.";
  if (share > it.mask().size()) {
    const bool had_own = line && line->remove({{"c", 1}, {"cpus-per-task", 1}});
    if (requested == share && !had_own) {
      advice.causes.push_back(
          fmt::format("This Slurm does not pass #SBATCH -c {} on to srun.", share));
    }
    // An explicit list of CPUs would still win.
    if (line) line->remove_with_value("cpu-bind", {"map_cpu", "mask_cpu"});
    option = {fmt::format("--cpus-per-task={}", share)};
    what = "Tell srun how many CPUs a task has.";
  } else if (line) {
    line->remove({{"cpu-bind", 1}, {"cpu_bind", 1}});
  }
  if (!line) {
    advice.fix = launch_fix(what + " Add to the srun line:", option[0]);
    return advice;
  }
  line->add(option);
  advice.fix = line->as_fix(it.situation, what);
  return advice;
}

MaskAdvice from_mpirun(const Case& it, Launcher launcher) {
  const bool hydra = launcher == Launcher::Hydra;
  auto line = LauncherLine::find(it.situation, it.process());
  bool asked = false;
  if (line) {
    asked = line->remove({{"bind-to", 1},
                          {"cpu-set", 1},
                          {"cpu-list", 1},
                          {"rankfile", 1},
                          {"rf", 1},
                          {"cpus-per-proc", 1},
                          {"cpus-per-rank", 1},
                          {"bind-to-core", 0},
                          {"bind-to-socket", 0}});
    for (const char* name :
         {"hwloc_base_binding_policy", "hwloc_base_cpu_set", "hwloc_base_cpu_list",
          "hwloc_default_binding_policy", "hwloc_default_cpu_list"}) {
      asked = line->remove_parameter(name) || asked;
    }
    asked = line->remove_with_value("map-by", {"pe=", "pe-list=", "rankfile"}) || asked;
    line->add({hydra ? "-bind-to" : "--bind-to", "none"});
  }
  const std::string name = line ? line->name() : "mpirun";
  MaskAdvice advice{{fmt::format("{} set the mask to {}{}.", name, cpus_text(it.mask()),
                                 asked            ? ", as its options asked"
                                 : hydra || !line ? ""
                                                  : ", as Open MPI does by default")}};
  const auto& processes = it.recording().processes;
  const auto launchers =
      std::count_if(processes.begin(), processes.end(), [&](const Process& process) {
        return process.node == it.owner().node && !process.forked_only &&
               model::launcher_of(process.program()) == launcher &&
               !model::is_launcher_daemon(process.program());
      });
  if (launchers > 1 && !asked) {
    advice.causes.push_back(fmt::format(
        "The job ran {} launchers on this node, and each starts at the first core.", launchers));
  }
  const std::string what = "Turn the launcher's binding off.";
  if (line && (asked || line->is_whole_command())) {
    advice.fix = line->as_fix(it.situation, what);
  } else {
    const char* variable = hydra ? "HYDRA_BINDING"
                           : launcher == Launcher::OpenMpi5
                               ? "PRTE_MCA_hwloc_default_binding_policy"
                               : "OMPI_MCA_hwloc_base_binding_policy";
    advice.fix = it.situation.run_with(what + " Add --bind-to none to each of its lines, or run:",
                                       {{variable, "none"}});
  }
  return advice;
}

std::map<std::string, std::string> openmp_unbinding(const Process& process) {
  std::map<std::string, std::string> env;
  if (process.setting("KMP_AFFINITY")) env["KMP_AFFINITY"] = "disabled";
  if (process.setting("OMP_PROC_BIND") || process.setting("OMP_PLACES") ||
      process.setting("GOMP_CPU_AFFINITY")) {
    env["OMP_PROC_BIND"] = "false";
  }
  return env;
}

MaskAdvice from_openmp(const Case& it, const std::string& who) {
  Strings asked;
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}) {
    if (const auto value = it.owner().setting(name))
      asked.push_back(fmt::format("{}={}", name, *value));
  }
  MaskAdvice advice{{fmt::format("{} pinned a thread of {} to {}{}.", who,
                                 program_name(it.owner().program()), cpus_text(it.mask()),
                                 asked.empty() ? "" : ", as " + join(asked, " and ") + " asked")}};
  if (asked.empty()) {
    advice.fix =
        paste_fix("The program turns OpenMP's pinning on by itself. Where it does, set instead:",
                  "OMP_PROC_BIND=false");
  } else {
    advice.fix = it.situation.run_with("Turn OpenMP's pinning off.", openmp_unbinding(it.owner()));
  }
  return advice;
}

// The recorded command without a taskset or numactl at its front.
std::optional<Strings> command_behind_tool(const Case& it) {
  const Strings& command = it.recording().launch.command;
  const auto& programs = it.owner().programs;
  if (it.owner().parent != kNone || programs.size() < 2 ||
      &setting_program(it) != &programs.front())
    return std::nullopt;
  const Strings& rest = programs[1].arguments;
  if (rest.size() >= command.size() ||
      !std::equal(rest.rbegin(), rest.rend(), command.rbegin(), may_be_same_word))
    return std::nullopt;
  return Strings(command.end() - std::ssize(rest), command.end());
}

MaskAdvice from_program(const Case& it) {
  const MaskEntry& entry = *it.origin.entry;
  const spool::Program& program = setting_program(it);
  const std::string name = program_name(program);
  if (name == "taskset" || name == "numactl" || name == "hwloc-bind") {
    MaskAdvice advice{
        {fmt::format("{} set the mask to {}.", name, cpus_text(it.mask()))},
        launch_fix(fmt::format("Remove {} from the line that starts the workers, or give it {}.",
                               name, cpus_text(it.allocated())))};
    if (const auto rest = command_behind_tool(it)) {
      advice.fix = it.situation.run_instead("Run without " + name + ".", *rest);
    }
    return advice;
  }
  const bool by_itself = entry.library.empty() || entry.library == base_name(program.executable) ||
                         entry.library.starts_with("libpython");
  const std::string who = by_itself ? name : entry.library + " in " + name;
  MaskAdvice advice{
      {fmt::format("{} called {} for {}, {} into the run.", who, entry.call, cpus_text(it.mask()),
                   duration_text(std::max(to_seconds(entry.time_ns), 0.0)))}};
  const std::string what =
      "This needs a change of code: remove that call, or give each worker CPUs of its own.";
  advice.fix = model::is_python(program)
                   ? paste_fix(what + " Or undo it as each worker starts:",
                               fmt::format("os.sched_setaffinity(0, range({}))",
                                           *(it.allocated().end() - 1) + 1))
                   : Fix{what};
  return advice;
}

MaskAdvice from_outside(const Case& it) {
  MaskAdvice advice{{fmt::format(
      "perfwrap itself was started with a mask of {}, by your shell, taskset or a launcher.",
      cpus_text(it.mask()))}};
  advice.fix = it.situation.run_on(
      "If the other CPUs are yours to use, start the job with all of them.", it.allocated());
  return advice;
}

MaskAdvice advise(const Case& it) {
  if (it.origin.entry == nullptr)
    return {{}, {"Find what restricts the workers' CPUs, and remove it."}};
  if (it.origin.kind == MaskOrigin::Kind::Given) {
    return it.owner().setting("SLURM_STEP_ID") ? from_slurm(it) : from_outside(it);
  }
  if (it.origin.kind == MaskOrigin::Kind::Unseen) {
    // LLVM's and Intel's OpenMP make the system call themselves.
    if (!openmp_unbinding(it.owner()).empty()) return from_openmp(it, "Probably OpenMP");
    return {{fmt::format(
                "The mask became {} {} into the run, by a raw system call or from outside the job.",
                cpus_text(it.mask()),
                duration_text(std::max(to_seconds(it.origin.entry->time_ns), 0.0)))},
            {"Look for numactl, a static launcher, or a library with an affinity setting, and turn "
             "its binding off."}};
  }
  const Launcher launcher = model::launcher_of(setting_program(it));
  if (launcher == Launcher::OpenMpi4 || launcher == Launcher::OpenMpi5 ||
      launcher == Launcher::Hydra) {
    return from_mpirun(it, launcher);
  }
  const auto runtime = model::runtime_in(it.origin.entry->library);
  if (runtime && runtime->is_openmp) {
    return from_openmp(it, fmt::format("{} ({})", runtime->name, it.origin.entry->library));
  }
  return from_program(it);
}

}  // namespace

MaskAdvice advise_on_mask(const Situation& situation, int thread, int64_t time_ns) {
  const Model& model = situation.model;
  const Case it{situation, thread, model::origin_of_mask(model.recording, thread, time_ns)};
  MaskAdvice advice = advise(it);
  if (&it.owner() != &model.recording.process_of(thread)) {
    advice.causes.push_back(fmt::format("The workers inherited the mask from their parent, {}.",
                                        program_name(it.owner().program())));
  }
  return advice;
}

}  // namespace perfwrap::rules
