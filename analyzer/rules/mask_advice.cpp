#include "analyzer/rules/mask_advice.h"

#include <algorithm>

#include "analyzer/ledger/masks.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/launcher_line.h"
#include "base/clock.h"
#include "base/figures.h"
#include "catalog/python.h"
#include "privacy/placeholders.h"

namespace perfwrap::rules {
namespace {

using catalog::Launcher;
using model::MaskOrigin;

struct MaskAdvice {
  Texts causes;
  Fix fix;
};

struct MaskCase {
  const Situation& situation;
  int thread;
  MaskOrigin origin;

  [[nodiscard]] const Recording& recording() const { return situation.model.recording; }
  [[nodiscard]] int process() const { return recording().threads[thread].process; }
  [[nodiscard]] const Process& owner() const { return recording().process_of(origin.thread); }
  [[nodiscard]] ProcessId setter() const {
    return origin.entry->setter != kNone ? origin.entry->setter
                                         : recording().threads[origin.thread].process;
  }
  [[nodiscard]] std::string time_text() const {
    return duration_text(std::max(to_seconds(origin.entry->time_ns), 0.0));
  }
  [[nodiscard]] const CpuSet& mask() const { return origin.entry->cpus; }
  [[nodiscard]] const CpuSet& allocated() const {
    return situation.model.allocations[owner().node].cpus;
  }
};

// What the setter was running when it set the mask: often a launcher's child before its exec.
const spool::Program& setting_program(const MaskCase& it) {
  const Process& setter = it.recording().processes[it.setter()];
  const spool::Program* program = &setter.programs.front();
  for (const spool::Program& each : setter.programs) {
    if (each.time_ns <= it.origin.entry->time_ns) program = &each;
  }
  return *program;
}

// Of its own step, and of the steps that ran beside it.
int slurm_tasks_on_node(const MaskCase& it) {
  const Recording& recording = it.recording();
  const Thread& own = recording.threads[it.owner().threads[0]];
  const int64_t middle_ns = (own.start_ns() + own.end_ns()) / 2;
  return static_cast<int>(std::ranges::count_if(recording.processes, [&](const Process& process) {
    const auto step = process.setting(catalog::kSlurmStep);
    if (process.node != it.owner().node || process.parent != kNone || process.threads.empty() ||
        !step)
      return false;
    const Thread& main = recording.threads[process.threads[0]];
    return step == it.owner().setting(catalog::kSlurmStep) ||
           (main.start_ns() < middle_ns && middle_ns < main.end_ns());
  }));
}

MaskAdvice from_slurm(const MaskCase& it) {
  auto line = LauncherLine::find(it.situation, it.process());
  if (line && line->launcher() != Launcher::Srun) line.reset();
  const int share = it.allocated().size() / std::max(slurm_tasks_on_node(it), 1);
  const auto requested = parse_integer(
      find_setting(it.recording().launch.settings, catalog::kSlurmCpusOfTask).value_or(""));
  MaskAdvice advice{{phrase("Slurm gave the task {}, of the {} that the job has on this node.",
                            count_text(it.mask().size(), "CPU"), it.allocated().size())}};
  Strings option = {"--cpu-bind=none"};
  Text what = "Let the tasks use all of the job's CPUs.";
  if (share > it.mask().size()) {
    const bool had_own =
        line && line->remove({{"c", 1}, {"cpus-per-task", 1}, {"cpus-per-gpu", 1}});
    if (requested == share && !had_own && !it.owner().setting(catalog::kSlurmShareOfTask)) {
      advice.causes.push_back(
          phrase("Slurm 22.05 and 23.02 do not pass #SBATCH -c {} on to srun.", share));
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

MaskAdvice from_mpirun(const MaskCase& it, Launcher launcher) {
  const bool hydra = launcher == Launcher::Hydra;
  auto line = LauncherLine::find(it.situation, it.process());
  bool asked = false;
  if (line) {
    asked = line->remove(catalog::kMpirunBindings);
    for (const std::string_view name : split(catalog::kMcaBindings, ' ')) {
      asked = line->remove_parameter(name) || asked;
    }
    asked = line->remove_with_value("map-by", {"pe=", "pe-list=", "rankfile"}) || asked;
    line->add({hydra ? "-bind-to" : "--bind-to", "none"});
  }
  const std::string name = line ? line->name() : "mpirun";
  MaskAdvice advice{{phrase("{} set the mask to {}{}.", name, cpus_text(it.mask()),
                            asked            ? ", as its options asked"
                            : hydra || !line ? ""
                                             : ", as Open MPI does by default")}};
  const auto launchers =
      std::ranges::count_if(it.recording().processes, [&](const Process& process) {
        return process.node == it.owner().node && !process.forked_only &&
               catalog::launcher_of(process.program()) == launcher &&
               !catalog::is_launcher_daemon(process.program());
      });
  if (launchers > 1 && !asked) {
    advice.causes.push_back(phrase(
        "The job ran {} launchers on this node, and each starts at the first core.", launchers));
  }
  const Text what = "Turn the launcher's binding off.";
  if (line && (asked || line->is_whole_command())) {
    advice.fix = line->as_fix(it.situation, what);
  } else {
    advice.fix = it.situation.run_with(what + " Add --bind-to none to each of its lines, or run:",
                                       {{catalog::binding_variable(launcher), "none"}});
  }
  return advice;
}

// Nothing unless the rank's MPI is one that pins by itself.
std::optional<MaskAdvice> from_mpi(const MaskCase& it, bool is_by_library) {
  const catalog::Mpi mpi = it.owner().setting(catalog::kPinnedByIntel)
                               ? catalog::Mpi::Intel
                               : catalog::mpi_in(it.owner().mpi_library);
  const auto* pinning = std::ranges::find(catalog::kMpiPinnings, mpi, &catalog::MpiPinning::mpi);
  // MVAPICH's launcher is MPICH's, and obeys the same options.
  if (pinning == catalog::kMpiPinnings.end() || (!is_by_library && mpi != catalog::Mpi::Intel))
    return std::nullopt;
  return MaskAdvice{
      {phrase("{} pinned the rank to {}, as it does unless it is told not to.", name_of(mpi),
              cpus_text(it.mask()))},
      it.situation.run_with("Turn its pinning off.", {{pinning->variable, pinning->value}})};
}

std::optional<MaskAdvice> from_daemon(const MaskCase& it) {
  for (const auto& [sign, name, option] : catalog::kDaemonBindings) {
    // Slurm's plugin for Cray's MPI sets PALS's variables too.
    if (!it.owner().setting(sign) ||
        it.owner().setting(sign) == it.owner().setting(catalog::kSlurmTask))
      continue;
    return MaskAdvice{{phrase("{} started the task on {}.", name, cpus_text(it.mask()))},
                      launch_fix("Turn the launcher's binding off. Add to its line:", option)};
  }
  return std::nullopt;
}

Variables openmp_unbinding(const Process& process) {
  Variables env;
  for (const auto& [variable, undone_by, value] : catalog::kOpenMpPinnings) {
    if (process.setting(variable)) env[undone_by] = value;
  }
  return env;
}

MaskAdvice from_openmp(const MaskCase& it, const Text& who) {
  Strings asked;
  for (const catalog::Pinning& each : catalog::kOpenMpPinnings) {
    if (const auto value = it.owner().setting(each.variable))
      asked.push_back(fmt::format("{}={}", each.variable, *value));
  }
  MaskAdvice advice{{phrase("{} pinned a thread of {} to {}{}.", who,
                            program_name(it.owner().program()), cpus_text(it.mask()),
                            asked.empty() ? "" : ", as " + join(asked, " and ") + " asked")}};
  if (asked.empty()) {
    advice.fix = {"The program turns OpenMP's pinning on by itself. Where it does, set instead:",
                  "OMP_PROC_BIND=false"};
  } else {
    advice.fix = it.situation.run_with("Turn OpenMP's pinning off.", openmp_unbinding(it.owner()));
  }
  return advice;
}

// The recorded command without a taskset or numactl at its front.
std::optional<Strings> command_behind_tool(const MaskCase& it) {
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

MaskAdvice from_program(const MaskCase& it) {
  const MaskEntry& entry = *it.origin.entry;
  const spool::Program& program = setting_program(it);
  const std::string name = program_name(program);
  if (catalog::is_binding_tool(name)) {
    MaskAdvice advice{
        {phrase("{} set the mask to {}.", name, cpus_text(it.mask()))},
        launch_fix(phrase("Remove {} from the line that starts the workers, or give it {}.", name,
                          cpus_text(it.allocated())))};
    if (const auto rest = command_behind_tool(it)) {
      advice.fix = it.situation.run_instead("Run without " + name + ".", *rest);
    }
    return advice;
  }
  const bool by_itself = entry.library.empty() || entry.library == base_name(program.executable) ||
                         catalog::is_interpreter_file(entry.library);
  const std::string who = by_itself ? name : entry.library + " in " + name;
  MaskAdvice advice{{phrase("{} called {} for {}, {} into the run.", who, entry.call,
                            cpus_text(it.mask()), it.time_text())}};
  advice.fix =
      advice_on(it.situation.model, {it.setter()}, Topic::OwnMask, *(it.allocated().end() - 1) + 1);
  advice.fix.advice =
      "This needs a change of code: remove that call, or give each worker CPUs of its own." +
      advice.fix.advice;
  return advice;
}

MaskAdvice from_outside(const MaskCase& it) {
  return {
      {phrase(
          "perfwrap itself was started with a mask of {}, by your shell, taskset or a launcher.",
          cpus_text(it.mask()))},
      it.situation.run_on("If the other CPUs are yours to use, start the job with all of them.",
                          it.allocated())};
}

MaskAdvice advise(const MaskCase& it) {
  if (it.origin.entry == nullptr)
    return {{}, {"Find what restricts the workers' CPUs, and remove it."}};
  if (it.origin.kind == MaskOrigin::Kind::Given) {
    if (auto advice = from_daemon(it)) return *advice;
    return it.owner().setting(catalog::kSlurmStep) ? from_slurm(it) : from_outside(it);
  }
  if (it.origin.kind == MaskOrigin::Kind::Unseen) {
    // LLVM's and Intel's OpenMP make the system call themselves.
    if (!openmp_unbinding(it.owner()).empty()) return from_openmp(it, "Probably OpenMP");
    if (auto advice = from_mpi(it, true)) return *advice;
    return {
        {phrase("The mask became {} {} into the run, by a raw system call or from outside the job.",
                cpus_text(it.mask()), it.time_text())},
        {"Look for numactl, a static launcher, or a library with an affinity setting, and turn "
         "its binding off."}};
  }
  const Launcher launcher = catalog::launcher_of(setting_program(it));
  const bool is_by_library = catalog::is_mpi_library(it.origin.entry->library);
  if (launcher == Launcher::Hydra || is_by_library) {
    if (auto advice = from_mpi(it, is_by_library)) return *advice;
  }
  if (launcher == Launcher::OpenMpi4 || launcher == Launcher::OpenMpi5 ||
      launcher == Launcher::Hydra) {
    return from_mpirun(it, launcher);
  }
  const auto runtime = catalog::runtime_in(it.origin.entry->library);
  if (runtime && runtime->is_openmp) {
    return from_openmp(it, phrase("{} ({})", runtime->name, it.origin.entry->library));
  }
  return from_program(it);
}

}  // namespace

void explain_mask(const Situation& situation, ThreadId thread, int64_t time_ns, Finding& finding) {
  const Model& model = situation.model;
  const MaskCase it{situation, thread, model::origin_of_mask(model.recording, thread, time_ns)};
  const MaskAdvice advice = advise(it);
  finding.fix = advice.fix;
  finding.evidence.insert(finding.evidence.end(), advice.causes.begin(), advice.causes.end());
  if (&it.owner() != &model.recording.process_of(thread)) {
    finding.evidence.push_back(phrase("The workers inherited the mask from their parent, {}.",
                                      program_name(it.owner().program())));
  }
}

}  // namespace perfwrap::rules
