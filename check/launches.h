// Holds each srun and mpirun of a script against what its directives ask for.
#pragma once

#include "catalog/launcher_options.h"
#include "check/batch_script.h"
#include "check/script.h"
#include "check/shell.h"

namespace perfwrap::check {

struct Request {
  explicit Request(const BatchScript& script);
  // The variables by which Slurm tells the script of it.
  [[nodiscard]] std::map<std::string, std::string> environment() const;

  catalog::LauncherOptions options;
  std::optional<int64_t> nodes, tasks, cpus_per_task;  // as given
  std::string doubt;                                   // why its CPUs cannot be counted, if so
};

void check_launches(Result& result, const std::vector<Command>& commands, const Request& request,
                    const Tools& tools);

}  // namespace perfwrap::check
