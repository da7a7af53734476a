// Workers that do the same job side by side, as the figures of efficiency and lateness take them.
#pragma once

#include "analyzer/waits/blame.h"

namespace perfwrap::model {

struct TeamMember {
  std::string name;
  ProcessId process;
  std::vector<int> threads;           // that do its work
  double waited_s = 0, caused_s = 0;  // for its peers, and of their waiting
};

struct Team : TimeSpan {
  std::vector<TeamMember> members;
  bool of_ranks = false;
};

// Those of two or more workers, the busiest first.
std::vector<Team> find_teams(const Measurements& model, const Roles& roles, const Waiting& waiting);

}  // namespace perfwrap::model
