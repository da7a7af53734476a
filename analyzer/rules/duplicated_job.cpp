// duplicated-job: every rank believes that it is rank 0 of 1.

#include "analyzer/mpi/worlds.h"
#include "analyzer/rules/launcher_line.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

using catalog::Launcher;
using catalog::Mpi;

// The largest set of lone ranks that one launcher or step started as different ranks of one
// program.
std::vector<int> find_copies(const Recording& recording) {
  std::map<std::pair<std::string, Strings>, std::map<std::string, int>> sets;
  for (int index = 0; index < count_of(recording.processes); ++index) {
    const Process& process = recording.processes[index];
    const auto rank = process.world_size == 1 ? model::given_rank(process) : std::nullopt;
    if (rank)
      sets[{process.setting(catalog::kSlurmStep).value_or(""), process.program().arguments}]
          .try_emplace(*rank, index);
  }
  std::vector<int> copies;
  for (const auto& [key, by_rank] : sets) {
    if (by_rank.size() <= copies.size()) continue;
    copies.clear();
    for (const auto& [rank, process] : by_rank) copies.push_back(process);
  }
  return copies;
}

bool communicates(const Recording& recording, ProcessId process) {
  for (const MpiStream& stream : recording.streams) {
    if (recording.threads[stream.thread].process != process) continue;
    for (const auto& [number, call] : stream.sites) {
      if (call.total.calls > 0 && call.total.bytes > 0) return true;
    }
  }
  return false;
}

Fix srun_fix(const Situation& situation, LauncherLine line, Mpi mpi, const Text& advice) {
  line.remove({{"mpi", 1}});
  line.add({mpi == Mpi::OpenMpi ? "--mpi=pmix"
            : mpi == Mpi::Cray  ? "--mpi=cray_shasta"
                                : "--mpi=pmi2"});
  const std::string& library = situation.model.recording.launch.pmi_library;
  if (mpi == Mpi::Intel && library.empty()) {
    return launch_fix(advice +
                          " Intel MPI also needs I_MPI_PMI_LIBRARY set to Slurm's libpmi2.so, "
                          "which is not beside srun: ask "
                          "an administrator where it is, or use Intel's mpirun.",
                      as_command(line.words()));
  }
  Situation told{situation.model, situation.so_far, situation.command, situation.env};
  if (mpi == Mpi::Intel) told.env["I_MPI_PMI_LIBRARY"] = library;
  return line.as_fix(told, advice);
}

Fix launcher_fix(const Situation& situation, const std::vector<int>& copies, Mpi mpi) {
  auto line = LauncherLine::find(situation, copies[0]);
  const Text changes = " The ranks then work together, so the results change.";
  if (line && line->launcher() == Launcher::Srun) {
    return srun_fix(
        situation, *line, mpi,
        "Tell srun how this MPI finds its ranks; srun --mpi=list shows the choices." + changes);
  }
  const bool is_open_mpi = mpi == Mpi::OpenMpi;
  const Text advice =
      phrase("Start it with the mpiexec of {}, the one that it was built with.", name_of(mpi));
  const Strings& found = situation.model.recording.launch.launchers;
  for (size_t i = 0; line && i + 1 < found.size(); i += 2) {
    const Launcher kind = catalog::launcher_of({.executable = found[i + 1]});
    if (is_open_mpi ? kind != Launcher::OpenMpi4 && kind != Launcher::OpenMpi5
                    : kind != Launcher::Hydra)
      continue;
    const bool dropped =
        line->replace_launcher(kind, {found[i], "-n", std::to_string(copies.size())});
    return line->as_fix(
        situation,
        advice + changes + (dropped ? " Its options have other names, so add yours again." : ""));
  }
  return launch_fix(advice + changes);
}

Answer duplicated_job(const Situation& situation) {
  const Model& model = situation.model;
  const Recording& recording = model.recording;
  const std::vector<int> copies = find_copies(recording);
  if (copies.size() < 2) return Clear{};
  const Process& first = recording.processes[copies[0]];
  const Mpi mpi = catalog::mpi_in(first.mpi_library);
  const int launcher = model::launcher_above(recording, copies[0]);
  Finding finding{
      .summary = phrase(
          "Each of the {} ranks believes that it is rank 0 of 1, so each does the whole job alone.",
          copies.size()),
      .evidence = {phrase(
                       "They use {}, which does not understand {}.", name_of(mpi),
                       launcher != kNone
                           ? "the launcher " + program_name(recording.processes[launcher].program())
                           : "how they were started"),
                   "They exchange nothing, and may overwrite each other's files."},
      .basis = Basis::Modelled,
      .fix = launcher_fix(situation, copies, mpi)};
  // Tasks of srun may only have imported MPI and split the work by SLURM_PROCID, or a script may
  // have given each a folder of its own.
  const bool by_script = catalog::is_shell(first.programs.front());
  if (launcher == kNone && !first.setting(catalog::kMpirunRank) &&
      (by_script || !communicates(recording, copies[0]))) {
    finding.summary = phrase("Each of the {} tasks is rank 0 of 1 to MPI.", copies.size());
    finding.evidence.back() =
        "That is as it should be if they are separate runs, or split their work without MPI.";
    return Found{.note = finding};
  }
  std::vector<int> threads;
  for (const ProcessId process : copies) {
    if (model.mpi.ranks.contains(process))
      std::ranges::copy(recording.processes[process].threads, std::back_inserter(threads));
  }
  const model::Share work =
      model::in_threads(threads) * model::at_work() *
      [](const model::Lane&, const model::Step& step) { return step.is_starting ? 0 : 1.0; };
  return Found{model::scaled(work, 1.0 / count_of(copies)), finding, finding, {0.7, 1}};
}

}  // namespace

extern const Rule kDuplicatedJobRule{duplicated_job, kMpiCalls};

}  // namespace perfwrap::rules
