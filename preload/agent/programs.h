// Stores what the job's processes run, without what might be secret.
#pragma once

#include <string>

#include "preload/agent/output.h"

namespace perfwrap::agent {

class Programs {
 public:
  Programs(Output& output, const std::string& /*run_folder*/) : output_(output) {}

  void add(spool::Program program);
  // As the agent ends.
  void finish() {}

 private:
  Output& output_;
};

}  // namespace perfwrap::agent
