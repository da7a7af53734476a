#include "analyzer/check/launches.h"

#include <fmt/core.h>

#include "analyzer/check/batch_script.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/situation.h"

namespace perfwrap::check {
namespace {

using model::Launcher;
using rules::launch_fix;

constexpr std::array kThreadVariables = {"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                         "OPENBLAS_NUM_THREADS"};

std::optional<int64_t> tasks_in(const site::LauncherOptions& options,
                                std::optional<int64_t> nodes) {
  if (const auto tasks = options.count({"n", "ntasks"})) return tasks;
  const auto each = options.count({"ntasks-per-node", "tasks-per-node"});
  return each ? std::optional(*each * nodes.value_or(1)) : std::nullopt;
}

// From the launcher's name on, or nothing. Only programs that pass a command on may precede it.
Strings launcher_words(const Command& command) {
  constexpr std::string_view kWrappers = " perfwrap time env exec nohup timeout nice stdbuf ";
  for (auto word = command.words.begin(); word != command.words.end(); ++word) {
    const std::string name(base_name(*word));
    if (name == "srun" || name.starts_with("mpirun") || name.starts_with("mpiexec")) {
      Strings words;
      std::transform(word, command.words.end(), std::back_inserter(words), without_look_alikes);
      return words;
    }
    if (word == command.words.begin() && !contains(kWrappers, " " + name + " ")) break;
  }
  return {};
}

class LaunchCheck {
 public:
  LaunchCheck(Result& result, const Command& command, const Request& request, Launcher launcher,
              Strings words)
      : result_(result),
        command_(command),
        request_(request),
        launcher_(launcher),
        words_(std::move(words)),
        options_(launcher, words_),
        tasks_(request.tasks.value_or(request.nodes.value_or(1))),
        cpus_(tasks_ * request.width.value_or(1)) {}

  void run(const Tools& tools) {
    const auto options_end =
        words_.begin() + static_cast<ptrdiff_t>(std::min(options_.program_at(), words_.size()));
    if (!std::all_of(words_.begin(), options_end, is_known))
      return skip("its options depend on a value that only the run gives");
    if (launcher_ == Launcher::Srun) check_inheritance(tools.slurm_version);
    if (!request_.doubt.empty()) return skip(request_.doubt);
    if (std::count(words_.begin(), words_.end(), ":") > 0)
      return skip("it starts several programs");
    if (!is_refused()) check_threads();
  }

 private:
  void skip(const std::string& why) {
    result_.not_checked.push_back(
        fmt::format("whether line {} fits the request ({})", command_.line, why));
  }
  void add(site::Risk risk) { result_.problems.push_back({std::move(risk), command_.line}); }

  void check_inheritance(const std::string& version) {
    const int64_t width = request_.width.value_or(1);
    if (width == 1 || options_.find({"c", "cpus-per-task"}) ||
        command_.set_at.contains("SRUN_CPUS_PER_TASK"))
      return;
    if (!version.empty() && !version.starts_with("22.05") && !version.starts_with("23.02")) return;
    const std::string binding = options_.find({"cpu-bind", "cpu_bind"}).value_or("");
    const bool gets_one = options_.find({"exact", "exclusive"}) || contains(binding, "cores") ||
                          contains(binding, "threads");
    add({"binding",
         fmt::format(
             "The srun of {} does not inherit --cpus-per-task={} from the directives, so {}.",
             version.empty() ? "Slurm 22.05 and 23.02" : "this Slurm, " + version + ",", width,
             gets_one ? "with these options each task is bound to one core"
                      : "a task may be bound to fewer CPUs than that"),
         {},
         launch_fix("Add this to srun:", "--cpus-per-task=$SLURM_CPUS_PER_TASK"),
         gets_one && !version.empty()});
  }

  bool is_refused() {
    const bool is_sure = launcher_ != Launcher::None && launcher_ != Launcher::Other;
    const Launcher taken = is_sure ? launcher_ : Launcher::OpenMpi4;
    const auto refusal = site::refusal_of(taken, words_, command_.settings,
                                          {.slurm_tasks = tasks_, .slurm_cpus = cpus_});
    if (!refusal) return false;
    const std::string what =
        count_text(static_cast<double>(refusal->ranks), taken == Launcher::Srun ? "task" : "rank");
    add({"launch-refused",
         fmt::format("{}{} will refuse to start {}. {}", is_sure ? "" : "If it is Open MPI's, ",
                     base_name(words_[0]), what, refusal->reason),
         {},
         launch_fix(site::choices_text(*refusal, taken)),
         is_sure});
    return is_sure;
  }

  [[nodiscard]] int64_t count_ranks() const {
    if (words_.empty()) return 1;
    const auto nodes = options_.count({"N", "nodes"});
    if (launcher_ == Launcher::Srun)
      return tasks_in(options_, nodes ? nodes : request_.nodes)
          .value_or(request_.tasks.value_or(nodes.value_or(tasks_)));
    if (const auto ranks = options_.count({"n", "np", "c"})) return *ranks;
    if (const auto each = options_.count({"N", "npernode", "ppn"}))
      return *each * request_.nodes.value_or(1);
    return options_.find({"map-by", "npersocket", "pernode", "hostfile", "host", "H", "f"})
               ? 1
               : tasks_;
  }

  void check_threads() {
    int64_t threads = 1;
    std::string cause;
    for (const char* name : kThreadVariables) {
      const int64_t own = std::min<int64_t>(
          parse_integer(find_setting(command_.settings, name).value_or("")).value_or(1),
          CpuSet::kMaxCpus);
      if (own > threads) std::tie(threads, cause) = std::pair(own, name);
    }
    const int64_t ranks = count_ranks();
    if (ranks * threads <= cpus_) return;
    const std::string who =
        count_text(static_cast<double>(ranks), launcher_ == Launcher::Srun ? "task" : "rank");
    const std::string has =
        fmt::format("the directives ask for {}", count_text(static_cast<double>(cpus_), "CPU"));
    if (threads == 1) {
      return add({"too-many-workers",
                  fmt::format("It starts {}, but {}.", who, has),
                  {},
                  launch_fix("Ask for that many:", fmt::format("#SBATCH --ntasks={}", ranks)),
                  true});
    }
    add({"nested-threads",
         fmt::format("{}={} (line {}) {}, but {}.", cause, threads, command_.set_at.at(cause),
                     ranks == 1
                         ? "starts that many threads"
                         : fmt::format("in each of {} makes {} threads", who, ranks * threads),
                     has),
         {},
         launch_fix(fmt::format("Ask for `#SBATCH --cpus-per-task={}`, or use fewer threads:",
                                (ranks * threads + tasks_ - 1) / tasks_),
                    fmt::format("export {}={}", cause, std::max<int64_t>(cpus_ / ranks, 1))),
         true});
  }

  Result& result_;
  const Command& command_;
  const Request& request_;
  Launcher launcher_;
  Strings words_;
  site::LauncherOptions options_;
  int64_t tasks_, cpus_;  // of the job
};

// A script that loads a module may get another mpirun than the one that is here now.
Launcher mpirun_after(const Command& command, Launcher before) {
  const Strings& words = command.words;
  if (words.empty() ||
      !contains(" module ml spack source . conda mamba micromamba ", " " + words[0] + " "))
    return before;
  const std::string line = lower_case(join(words, " "));
  if (contains(line, "openmpi")) return Launcher::OpenMpi4;
  return contains(line, "mpi") || contains(line, "mvapich") ? Launcher::Hydra : before;
}

}  // namespace

Request::Request(const Strings& words)
    : options(Launcher::Srun, words),
      nodes(options.count({"N", "nodes"})),
      tasks(tasks_in(options, nodes)),
      width(options.count({"c", "cpus-per-task"})) {
  if (options.find({"exclusive"})) {
    doubt = "--exclusive gives whole nodes, of a size that is not known here";
  } else if (options.find({"hetjob", "cpus-per-gpu", "ntasks-per-gpu", "ntasks-per-socket",
                           "mincpus", "O", "overcommit", "B", "extra-node-info"}) ||
             (!nodes && options.find({"N", "nodes", "w", "nodelist"})) ||
             (!tasks && options.find({"n", "ntasks", "ntasks-per-node"})) ||
             (!width && options.find({"c", "cpus-per-task"}))) {
    doubt = "the directives do not give a plain number of CPUs";
  } else if (!tasks && !width) {
    doubt =
        "no directive asks for tasks or CPUs, so sbatch's command line or the cluster's defaults "
        "do";
  }
}

std::map<std::string, std::string> Request::environment() const {
  std::map<std::string, std::string> variables;
  for (const auto& [name, value] :
       {std::pair{"SLURM_NTASKS", tasks},
        {"SLURM_NPROCS", tasks},
        {"SLURM_CPUS_PER_TASK", width},
        {"SLURM_NNODES", nodes},
        {"SLURM_JOB_NUM_NODES", nodes},
        {"SLURM_NTASKS_PER_NODE", options.count({"ntasks-per-node"})}}) {
    if (value) variables[name] = std::to_string(*value);
  }
  return variables;
}

void check_launches(Result& result, const std::vector<Command>& commands, const Request& request,
                    const Tools& tools) {
  Launcher mpirun = tools.mpirun;
  const Command* last = nullptr;
  bool has_launcher = false;
  for (const Command& command : commands) {
    mpirun = mpirun_after(command, mpirun);
    if (!command.words.empty() &&
        !contains(" echo date exit wait rm cp mv ", " " + command.words[0] + " "))
      last = &command;
    Strings words = launcher_words(command);
    if (words.empty()) continue;
    has_launcher = true;
    const std::string_view name = base_name(words[0]);
    const Launcher launcher = name == "srun"              ? Launcher::Srun
                              : name.ends_with("openmpi") ? Launcher::OpenMpi4
                              : name.ends_with("mpich") || name.ends_with("hydra") ? Launcher::Hydra
                              : contains(words[0], "/")                            ? Launcher::Other
                                                                                   : mpirun;
    LaunchCheck(result, command, request, launcher, std::move(words)).run(tools);
  }
  // The script's own shell then runs the work.
  if (!has_launcher && last != nullptr && request.doubt.empty())
    LaunchCheck(result, *last, request, Launcher::Hydra, {}).run(tools);
}

}  // namespace perfwrap::check
