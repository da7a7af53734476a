// The options on a line of sbatch or srun, read as those read them.
#pragma once

#include "base/text.h"
#include "catalog/slurm_options.h"

namespace perfwrap::catalog {

struct GivenOption {
  const SlurmOption* option = nullptr;  // null if the tool has none of that name, or several
  std::string typed;                    // with its dashes, and without its value
  std::optional<std::string> value;
  size_t at = 0;  // its word
  bool is_ambiguous = false;

  // The long one, in full.
  [[nodiscard]] std::string name() const;
};

struct SlurmLine {
  // `words` start with the tool's name. `version` is as in slurm_options.h.
  SlurmLine(SlurmTool tool, const Strings& words, int version = kOldestSlurm);

  // The last of that long name, or null.
  [[nodiscard]] const GivenOption* find(std::string_view name) const;

  std::vector<GivenOption> options;
  size_t options_end = 1, program_at = 1;  // a "--" may stand between them
};

// 2205 for "22.05.8". Nothing if the text is no version.
std::optional<int> slurm_version_in(std::string_view text);

// Only these two leave --cpus-per-task to each srun.
constexpr bool srun_inherits_cpus(int version) {
  return version != 2205 && version != 2302;
}

}  // namespace perfwrap::catalog
