// Checks a batch script, and runs none of it.
#pragma once

#include "catalog/programs.h"
#include "check/result.h"

namespace perfwrap::check {

// What is installed where the check runs.
struct Tools {
  std::string slurm_version;  // such as "22.05.8"; empty if unknown
  catalog::Launcher mpirun = catalog::Launcher::None;
};

Result check_script(std::string text, const std::string& path, const Tools& tools);

}  // namespace perfwrap::check
