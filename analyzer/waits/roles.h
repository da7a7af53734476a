// A role is the threads that do the same job, judged by their stacks and by the channels that they
// share. A library's threads that only pass its messages go with it, and are no members.
#pragma once

#include "analyzer/stacks/samples.h"
#include "analyzer/waits/graph.h"

namespace perfwrap::model {

struct JobRole {
  std::string name;          // unique
  SourcePlace place;         // of the function that it is named for, if any
  std::vector<int> members;  // by age. A main thread that shares its threads' work comes last
  std::vector<std::vector<int>> slots;  // members that replaced each other share one
  Weights stacks;                       // in which the members were at work
  double alive_s = 0, busy_s = 0;       // of the members
  bool is_team = false;                 // the threads of an OpenMP or BLAS runtime
  bool is_server = false;  // a library's threads that answer other processes, as a Manager's do

  [[nodiscard]] int size() const { return count_of(slots); }
};

struct Roles {
  ById<RoleId, JobRole> list;
  ById<ThreadId, RoleId> of;  // kNone for launchers and idle helpers
  ById<ThreadId, bool> is_member;
  std::vector<int> pauses;  // in order: the threads of programs that a script starts only to sleep
  // For a runtime's thread, the one whose parallel regions it works in. Otherwise kNone.
  ById<ThreadId, ThreadId> master_of;

  [[nodiscard]] bool is_server(ThreadId thread) const {
    return is_member[thread] && list[of[thread]].is_server;
  }
};

Roles find_roles(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                 const Graph& graph);

// On a CPU or queued for one, asleep, or waiting for storage. Waiting in MPI and spinning are not.
double busy_s_of(const Slice& slice);

}  // namespace perfwrap::model
