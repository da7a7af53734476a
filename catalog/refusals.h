// Whether a launcher will start as many ranks as its command line asks for.
#pragma once

#include <map>

#include "catalog/launcher_options.h"
#include "catalog/programs.h"

namespace perfwrap::catalog {

// Where the ranks are to run. 0 is unknown.
struct Capacity {
  int64_t cores = 0, cpus = 0;              // of the one node
  int64_t slurm_tasks = 0, slurm_cpus = 0;  // of the allocation, if there is one
  int64_t inherited_cpus = 1;               // for each task of an srun that asks for no number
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
std::optional<Refusal> refusal_of(Launcher launcher, const Strings& words, const Strings& settings,
                                  const Capacity& capacity);

// "Choose one: ..."
std::string choices_text(const Refusal& refusal, Launcher launcher);

}  // namespace perfwrap::catalog
