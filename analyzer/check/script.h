// Checks a batch script, and runs none of it.
#pragma once

#include "analyzer/check/result.h"
#include "analyzer/model/programs.h"

namespace perfwrap::check {

// What is installed where the check runs.
struct Tools {
  std::string slurm_version;  // such as "22.05.8"; empty if unknown
  model::Launcher mpirun = model::Launcher::None;
};

Result check_script(std::string text, const std::string& path, const Tools& tools);

}  // namespace perfwrap::check
