#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

// The pools of two or more workers. A job without any has teams of one.
std::vector<Team> find_teams(const Model& model);

// The threads that could be feeding the team: those of its own processes, their ancestors, their
// siblings and their children, other than launchers, thread runtimes and the members of pools.
std::vector<int> find_feeders(const Model& model, const Team& team);

}  // namespace perfwrap::model
