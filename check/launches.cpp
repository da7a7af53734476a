#include "check/launches.h"

#include <fmt/core.h>

#include <bit>

#include "base/figures.h"
#include "catalog/refusals.h"
#include "check/slurm_faults.h"

namespace perfwrap::check {
namespace {

using catalog::Launcher;

constexpr std::array kThreadVariables = {"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                         "OPENBLAS_NUM_THREADS"};

std::optional<int64_t> tasks_in(const catalog::LauncherOptions& options,
                                std::optional<int64_t> nodes) {
  if (const auto tasks = options.count({"ntasks"})) return tasks;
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

bool is_utility(const std::string& program) {
  return contains(
      " cat cd cp date echo exit hostname ls mkdir mv nvidia-smi rm rsync sleep tar true wait ",
      " " + std::string(base_name(program)) + " ");
}

// What follows `name` in the words, as in "-x NAME=1", "-genv NAME 1" or "--name=1". The last
// counts.
std::optional<std::string> value_on_line(const Strings& words, const std::string& name) {
  std::optional<std::string> value;
  for (size_t at = 0; at < words.size(); ++at) {
    const size_t found = words[at].find(name + "=");
    if (found != std::string::npos)
      value = words[at].substr(found + name.size() + 1,
                               words[at].find_first_of(", ", found) - found - name.size() - 1);
    if (words[at] == name && at + 1 < words.size() && parse_integer(words[at + 1]))
      value = words[at + 1];
  }
  return value;
}

// The fewest CPUs that any mask of "mask_cpu:0xf,0xf0" has. Nothing for another binding.
std::optional<int64_t> narrowest_mask(const std::string& binding) {
  const size_t at = binding.find("mask_cpu:");
  if (at == std::string::npos) return std::nullopt;
  std::optional<int64_t> fewest;
  for (const std::string_view mask :
       split(std::string_view(binding).substr(binding.find(':', at) + 1), ',')) {
    int64_t cpus = 0;
    for (const char digit : mask.substr(0, mask.find('*'))) {
      const size_t value =
          std::string_view("0123456789abcdef").find(static_cast<char>(tolower(digit)));
      cpus += value != std::string_view::npos ? std::popcount(value) : 0;
    }
    if (cpus > 0) fewest = std::min(fewest.value_or(cpus), cpus);
  }
  return fewest;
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
        cpus_(tasks_ * request.cpus_per_task.value_or(1)) {}

  void run(const Tools& tools) {
    const auto version = catalog::slurm_version_in(tools.slurm_version);
    if (launcher_ == Launcher::Srun && !has_sound_options(version)) return;
    const auto options_end =
        words_.begin() + static_cast<ptrdiff_t>(std::min(options_.program_at(), words_.size()));
    if (!std::all_of(words_.begin(), options_end, is_known))
      return skip("its options depend on a value that only the run gives");
    if (launcher_ == Launcher::Srun) check_inheritance(version, tools.slurm_version);
    if (!request_.doubt.empty()) return skip(request_.doubt);
    if (std::ranges::count(words_, ":") > 0) return skip("it starts several programs");
    if (!is_refused()) check_threads();
  }

 private:
  void skip(const std::string& why) {
    result_.not_checked.push_back(
        fmt::format("whether line {} fits the request ({})", command_.line, why));
  }
  void add(site::Risk risk) {
    risk.is_error = risk.is_error && command_.is_sure;
    result_.problems.push_back({std::move(risk), command_.line});
  }

  // After an option that is not known, neither is where the program starts.
  bool has_sound_options(std::optional<int> version) {
    const catalog::SlurmLine line(catalog::kSrun, words_, version.value_or(catalog::kOldestSlurm));
    bool is_sound = true;
    for (OptionFault& fault : find_option_faults(catalog::kSrun, line, version)) {
      is_sound = is_sound && !fault.risk.is_error;
      add(std::move(fault.risk));
    }
    const bool has_stranger = std::ranges::any_of(line.options, [](const auto& each) {
      return each.option == nullptr && !each.value && is_known(each.typed);
    });
    if (is_sound && has_stranger) skip("an option that is not Slurm's own may take a value");
    return is_sound && !has_stranger;
  }

  // Without one of these options a step has all of the job's CPUs, whatever a task is counted for.
  void check_inheritance(std::optional<int> version, const std::string& version_text) {
    const int64_t cpus_per_task = request_.cpus_per_task.value_or(1);
    if (cpus_per_task == 1 || options_.find({"cpus-per-task"})) return;
    if (command_.set_at.contains("SRUN_CPUS_PER_TASK") ||
        (version && catalog::srun_inherits_cpus(*version))) {
      if (version && catalog::srun_inherits_cpus(*version)) inherited_cpus_ = cpus_per_task;
      return;
    }
    const std::string binding = options_.find({"cpu-bind", "cpu_bind"}).value_or("");
    if (!options_.find({"exact", "exclusive"}) && !contains(binding, "cores") &&
        !contains(binding, "threads"))
      return;
    if (!version) {
      return result_.not_checked.push_back(fmt::format(
          "whether line {} inherits --cpus-per-task (Slurm 22.05 and 23.02 do not pass it on, and "
          "there is no srun here to ask)",
          command_.line));
    }
    add({"binding",
         fmt::format("The srun of this Slurm, {}, does not inherit --cpus-per-task={} from the "
                     "directives, so with these options each task is bound to one core.",
                     version_text, cpus_per_task),
         {},
         launch_fix("Add this to srun:", "--cpus-per-task=$SLURM_CPUS_PER_TASK"),
         true});
  }

  bool is_refused() {
    const bool is_sure = launcher_ != Launcher::None && launcher_ != Launcher::Other;
    const Launcher taken = is_sure ? launcher_ : Launcher::OpenMpi4;
    const auto refusal = catalog::refusal_of(
        taken, words_, command_.settings,
        {.slurm_tasks = tasks_, .slurm_cpus = cpus_, .inherited_cpus = inherited_cpus_});
    if (!refusal) return false;
    const std::string what =
        count_text(static_cast<double>(refusal->ranks), taken == Launcher::Srun ? "task" : "rank");
    add({"launch-refused",
         fmt::format("{}{} will refuse to start {}. {}", is_sure ? "" : "If it is Open MPI's, ",
                     base_name(words_[0]), what, refusal->reason),
         {},
         launch_fix(catalog::choices_text(*refusal, taken)),
         is_sure});
    return is_sure;
  }

  [[nodiscard]] int64_t count_ranks() const {
    if (words_.empty()) return 1;
    const auto nodes = options_.count({"nodes"});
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

  [[nodiscard]] int64_t count_on_line(const std::string& name,
                                      const std::string& otherwise = "") const {
    return std::clamp<int64_t>(
        parse_integer(value_on_line(command_.words, name).value_or(otherwise)).value_or(1), 1,
        CpuSet::kMaxCpus);
  }

  // For threads that fit the request, but only if Slurm puts its tasks on one node.
  void check_spread(int64_t ranks, int64_t threads, const std::string& cause) {
    if (!words_.empty() || ranks > 1 || threads <= cpus_ / tasks_ || request_.nodes == 1 ||
        request_.options.count({"ntasks-per-node", "tasks-per-node"}).value_or(0) *
                (cpus_ / tasks_) >=
            threads)
      return;
    add({"directive",
         fmt::format("{}={} starts that many threads in one process, but the directives ask for {} "
                     "tasks, which Slurm may spread over several nodes.",
                     cause, threads, tasks_),
         {},
         launch_fix("Ask for one task with as many CPUs:",
                    fmt::format("#SBATCH --ntasks=1 --cpus-per-task={}", cpus_))});
  }

  void check_threads() {
    if (options_.program_at() < words_.size() && is_utility(words_[options_.program_at()])) return;
    int64_t threads = 1;
    std::string cause;
    for (const char* name : kThreadVariables) {
      const int64_t own = count_on_line(name, find_setting(command_.settings, name).value_or(""));
      if (own > threads) std::tie(threads, cause) = std::pair(own, name);
    }
    // torchrun starts ranks of its own, and the script itself runs on the first node alone.
    const int64_t ranks = count_ranks() * std::max(count_on_line("--nproc_per_node"),
                                                   count_on_line("--nproc-per-node"));
    const int64_t nodes = words_.empty() ? request_.nodes.value_or(1) : 1;
    const bool is_even = nodes == 1 || !request_.options.find({"ntasks"});
    const int64_t cpus = is_even ? cpus_ / nodes : cpus_;
    // Slurm takes masks only for whole nodes, which a partition may give unasked.
    if (const auto width = narrowest_mask(options_.find({"cpu-bind", "cpu_bind"}).value_or(""));
        width && threads <= *width)
      return;
    if (ranks * threads <= cpus) return check_spread(ranks, threads, cause);
    const bool is_meant = options_.find({"oversubscribe", "overcommit"}).has_value();
    const std::string who = count_text(static_cast<double>(ranks), "rank");
    const std::string has =
        fmt::format("the directives ask for {}{}", count_text(static_cast<double>(cpus), "CPU"),
                    cpus < cpus_ ? " on its node" : "");
    const std::string more =
        fmt::format("--cpus-per-task={}", (ranks * threads * (cpus_ / cpus) + tasks_ - 1) / tasks_);
    if (threads == 1) {
      return add({"too-many-workers",
                  fmt::format("It starts {}, but {}.", who, has),
                  {},
                  launch_fix("Ask for that many:",
                             "#SBATCH " + (ranks == count_ranks()
                                               ? fmt::format("--ntasks={} --cpus-per-task=1", ranks)
                                               : more)),
                  !is_meant});
    }
    const int line =
        value_on_line(command_.words, cause) ? command_.line : command_.set_at.at(cause);
    add({"nested-threads",
         fmt::format("{}={} (line {}) {}, but {}.", cause, threads, line,
                     ranks == 1
                         ? "starts that many threads"
                         : fmt::format("in each of {} makes {} threads", who, ranks * threads),
                     has),
         {},
         launch_fix(fmt::format("Ask for `#SBATCH {}`, or use fewer threads:", more),
                    fmt::format("export {}={}", cause, std::max<int64_t>(cpus / ranks, 1))),
         !is_meant});
  }

  Result& result_;
  const Command& command_;
  const Request& request_;
  Launcher launcher_;
  Strings words_;
  catalog::LauncherOptions options_;
  int64_t tasks_, cpus_;  // of the job
  int64_t inherited_cpus_ = 1;
};

// A script that loads modules or an environment may get another mpirun than the one that is here
// now.
class Mpirun {
 public:
  explicit Mpirun(Launcher on_path) : launcher_(on_path) {}

  void follow(const Strings& words) {
    if (words.empty() ||
        !contains(" module ml spack source . conda mamba micromamba ", " " + words[0] + " "))
      return;
    const std::string line = lower_case(join(words, " "));
    const auto names = [&](std::initializer_list<const char*> parts) {
      return std::ranges::any_of(parts, [&](const char* part) { return contains(line, part); });
    };
    const bool is_open_mpi = names({"openmpi", "gompi", " foss"});
    if (is_open_mpi || names({"mpich", "mvapich", " impi", "intelmpi", "intel-mpi"})) {
      launcher_ = is_open_mpi ? Launcher::OpenMpi4 : Launcher::Hydra;
      is_named_ = true;
    } else if (!is_named_) {
      launcher_ = Launcher::Other;
    }
  }

  [[nodiscard]] Launcher behind(const std::string& word) const {
    if (base_name(word) == "srun") return Launcher::Srun;
    if (word.ends_with("openmpi")) return Launcher::OpenMpi4;
    if (word.ends_with("mpich") || word.ends_with("hydra")) return Launcher::Hydra;
    return contains(word, "/") ? Launcher::Other : launcher_;
  }

 private:
  Launcher launcher_;
  bool is_named_ = false;
};

// The job ends with its script, and takes along what still runs.
void check_endings(Result& result, const std::vector<Command>& commands) {
  const auto starts_with = [](const char* verbs) {
    return [verbs](const Command& each) {
      return !each.words.empty() && is_listed(verbs, each.words[0]);
    };
  };
  if (std::ranges::any_of(commands, starts_with(" trap "))) return;
  const Command* first = nullptr;
  for (auto each = commands.rbegin(); each != commands.rend(); ++each) {
    if (each->is_background) {
      if (!each->words.empty() && !is_utility(each->words[0])) first = &*each;
    } else if (!each->words.empty() &&
               (!is_utility(each->words[0]) || starts_with(" sleep wait ")(*each))) {
      break;
    }
  }
  if (first == nullptr) return;
  result.problems.push_back(
      {{"no-wait",
        "Nothing waits for this line, which runs in the background. The script ends at once, and "
        "Slurm ends what it started.",
        {},
        launch_fix("Make this the script's last line:", "wait"),
        !launcher_words(*first).empty()},
       first->line});
}

}  // namespace

Request::Request(const BatchScript& script)
    : options(Launcher::Srun, script.options),
      nodes(options.count({"nodes"})),
      tasks(tasks_in(options, nodes)),
      cpus_per_task(options.count({"cpus-per-task"})) {
  if (options.find({"exclusive"})) {
    doubt = "--exclusive gives whole nodes, of a size that is not known here";
  } else if (script.has_parts ||
             options.find({"cpus-per-gpu", "ntasks-per-gpu", "ntasks-per-socket", "mincpus",
                           "overcommit", "extra-node-info"}) ||
             (!nodes && options.find({"nodes", "nodelist"})) ||
             (!tasks && options.find({"ntasks", "ntasks-per-node"})) ||
             (!cpus_per_task && options.find({"cpus-per-task"})) ||
             (options.find({"gpus"}) && !options.find({"ntasks"}) && !(nodes && tasks))) {
    doubt = "the directives do not give a plain number of CPUs";
  } else if (!tasks && !cpus_per_task) {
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
        {"SLURM_CPUS_PER_TASK", cpus_per_task},
        {"SLURM_NNODES", nodes},
        {"SLURM_JOB_NUM_NODES", nodes},
        {"SLURM_NTASKS_PER_NODE", options.count({"ntasks-per-node"})}}) {
    if (value) variables[name] = std::to_string(*value);
  }
  return variables;
}

void check_launches(Result& result, const std::vector<Command>& commands, const Request& request,
                    const Tools& tools) {
  Mpirun mpirun(tools.mpirun);
  const Command* last = nullptr;
  bool has_launcher = false;
  for (const Command& command : commands) {
    mpirun.follow(command.words);
    if (!command.words.empty() && !is_utility(command.words[0])) last = &command;
    Strings words = launcher_words(command);
    if (words.empty()) continue;
    has_launcher = true;
    const Launcher launcher = mpirun.behind(words[0]);
    LaunchCheck(result, command, request, launcher, std::move(words)).run(tools);
  }
  check_endings(result, commands);
  // The script's own shell then runs the work.
  if (!has_launcher && last != nullptr && request.doubt.empty())
    LaunchCheck(result, *last, request, Launcher::Hydra, {}).run(tools);
}

}  // namespace perfwrap::check
