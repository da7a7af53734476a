#include "catalog/starters.h"

#include <array>

#include "base/text.h"
#include "catalog/slurm_options.h"

namespace perfwrap {
namespace {

constexpr std::string_view kMpiFlags =
    " allow-run-as-root bind-to-core bind-to-socket bind-to-none bycore bynode byslot "
    "display-allocation display-map genvall genvnone l merge-stderr-to-stdout nolocal "
    "nooversubscribe oversubscribe pernode prepend-rank print-rank-map q quiet report-bindings "
    "tag-output timestamp-output use-hwthread-cpus v verbose ";

// An interpreter's -c and -e are in no list, so that what follows them is never taken for a script.
constexpr auto kStarters = std::to_array<Starter>({
    {" mpirun mpiexec orterun prterun ", kMpiFlags, kMpiOptions, " H host hosts "},
    {" torchrun ", " standalone no-python no_python m module ",
     " nnodes nproc-per-node nproc_per_node node-rank node_rank master-addr master_addr "
     "master-port master_port max-restarts max_restarts ",
     " master-addr master_addr "},
    {" taskset ", " a c all-tasks cpu-list ", "", "", "", 1},
    {" numactl ", " a l all localalloc ", " cpunodebind interleave membind physcpubind preferred ",
     "", "CNimp"},
    {" env ", " i ignore-environment ", " chdir unset ", "", "Cu"},
    {" nice ", "", " adjustment ", "", "n"},
    {" ionice ", " t ", " class classdata ", "", "cn"},
    {" chrt ", " b f i o r batch fifo idle other rr ", "", "", "", 1},
    {" timeout ", " v foreground preserve-status ", " kill-after signal ", "", "ks", 1},
    {" time ", " a p v verbose ", " format output ", "", "fo"},
    {" stdbuf ", "", "", "", "eio"},
    {" nohup setsid ", " f w fork wait "},
    {" python pypy ", " b B d E i I m O P q s S u v ", "", "", "WX"},
    {" sh bash dash zsh ksh csh tcsh ", " e f l u v x login noprofile norc ", "", "", "o"},
    {" perl ruby node lua php julia Rscript octave octave-cli ",
     " w q no-gui no-window-system norc quiet vanilla "},
});

constexpr std::string_view kPlacementOptions =
    " bind-to binding cpu-bind cpu_bind cpu-list cpu-set cpunodebind distribution gpu-bind hint "
    "interleave map-by mem-bind membind mpi nproc-per-node nproc_per_node physcpubind ppr rank-by ";

// Of MATLAB, LAMMPS, GROMACS, Java and Hydra.
constexpr std::string_view kSingleDashOptions =
    " batch dmlworker logfile nodesktop nodisplay nojvm nosplash singleCompThread softwareopengl "
    "echo log partition screen suffix var deffnm maxh noconfout nsteps ntmpi ntomp pme classpath "
    "jar server binding bootstrap env envall genv gmca iface launcher mca help version ";

const Starter& srun_starter() {
  struct Lists {
    std::string flags = " ", valued = " ", letters;
  };
  static const Lists lists = [] {
    Lists made;
    for (const catalog::SlurmOption& option : catalog::kSlurmOptions) {
      if ((option.tools & catalog::kSrun) == 0) continue;
      (option.needs_value() ? made.valued : made.flags).append(option.name) += ' ';
      if (option.letter == 0) continue;
      if (option.needs_value()) made.letters += option.letter;
      if (!option.needs_value()) made.flags += {option.letter, ' '};
    }
    return made;
  }();
  static const Starter starter{" srun salloc ", lists.flags, lists.valued,
                               " C G constraint exclude gpus gres nodelist p partition w x ",
                               lists.letters};
  return starter;
}

}  // namespace

const Starter* find_starter(std::string_view program) {
  program =
      program.substr(0, program.starts_with("mpi") ? program.find('.')
                                                   : program.find_last_not_of("0123456789.-") + 1);
  if (program == "srun" || program == "salloc") return &srun_starter();
  for (const Starter& starter : kStarters) {
    if (is_listed(starter.programs, program)) return &starter;
  }
  return nullptr;
}

bool is_placement_option(std::string_view name) {
  return is_listed(kPlacementOptions, name);
}

bool is_single_dash_option(std::string_view name) {
  return name.size() > 1 && (is_listed(kSingleDashOptions, name) || is_listed(kMpiOptions, name) ||
                             is_listed(kMpiFlags, name));
}

}  // namespace perfwrap
