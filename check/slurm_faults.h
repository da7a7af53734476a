// What sbatch or srun would refuse, or silently drop, among its options.
#pragma once

#include "analyzer/site/risk.h"
#include "catalog/slurm_line.h"

namespace perfwrap::check {

struct OptionFault {
  site::Risk risk;
  size_t at = 0;  // the word
};

// An error is what Slurm refuses on every site, or what this `version` does.
std::vector<OptionFault> find_option_faults(catalog::SlurmTool tool, const catalog::SlurmLine& line,
                                            std::optional<int> version);

}  // namespace perfwrap::check
