// What a launcher's command line asks for, and whether it can be granted.
#pragma once

#include "analyzer/model/programs.h"

namespace perfwrap::site {

class LauncherOptions {
 public:
  // `words` start with the launcher's name. sbatch's options read as srun's.
  LauncherOptions(model::Launcher launcher, const Strings& words);

  // The last that was given under any of these names, which have no dashes. An MCA parameter is
  // "mca NAME". One without a value is empty.
  [[nodiscard]] std::optional<std::string> find(
      std::initializer_list<std::string_view> names) const;
  [[nodiscard]] Strings all(std::string_view name) const;
  // If that is a positive number.
  [[nodiscard]] std::optional<int64_t> count(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] size_t program_at() const { return program_at_; }

 private:
  std::vector<std::pair<std::string, std::string>> given_;
  size_t program_at_ = 1;
};

// Where the ranks are to run. 0 is unknown.
struct Capacity {
  int64_t cores = 0, cpus = 0;              // of the one node
  int64_t slurm_tasks = 0, slurm_cpus = 0;  // of the allocation, if there is one
};

struct Refusal {
  int64_t ranks = 0;
  int64_t fitting = 0;  // ranks that it would start
  std::string reason;   // a sentence
  bool is_by_slurm = false;
  std::string directives;  // that ask Slurm for as many tasks, on no more CPUs than it takes
  // Options that make it start them all, and a variable that does. Each is empty if there is none.
  std::string hyperthread_option, crowding_option, replaced_option;
  std::map<std::string, std::string> env;
  bool env_uses_hyperthreads = false;
};

// Nothing if the ranks fit, or if that cannot be told from the line and the settings.
std::optional<Refusal> refusal_of(model::Launcher launcher, const Strings& words,
                                  const Strings& settings, const Capacity& capacity);

// "Choose one: ..."
std::string choices_text(const Refusal& refusal, model::Launcher launcher);

}  // namespace perfwrap::site
