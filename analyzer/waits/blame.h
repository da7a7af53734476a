// Whom the members of each role waited for. A wait is followed through helper threads, and through
// the holder of a lock that waits itself, to the first member; and on to the thread that was at
// work.
#pragma once

#include "analyzer/waits/parts.h"

namespace perfwrap::model {

// A wait, or a piece of a long one.
struct Blame : TimeSpan {
  ThreadId thread;
  ThreadId direct, root;  // kNone if unknown
  Through through = Through::Unknown;
  bool for_room = false, is_inferred = false;
  int window = 0;
  double seconds = 0;  // of the whole run, that it stands for
};

struct RoleEdge {
  RoleId role, waits_for;
  Through through = Through::Unknown;
  bool for_room = false, is_inferred = false;
  double seconds = 0;
  Weights stacks;  // of those that waited
};

struct Waiting {
  std::vector<Blame> blames;
  std::vector<RoleEdge> edges;  // the longest first
  std::vector<int> flow;        // the roles, in the order in which work passes through them

  // How long the members of `role` waited while one of `by` was at work, whoever passed that on.
  [[nodiscard]] double caused_s(const Roles& roles, RoleId role, RoleId by) const;
};

Waiting find_waiting(const Measurements& model, const Roles& roles,
                     const ById<ThreadId, std::vector<Sample>>& samples, const Graph& graph,
                     const std::vector<Part>& parts);

// The member that ended the wait, and when, past any helper threads.
Moment member_behind(const Roles& roles, const Graph& graph, const Wait& wait);

}  // namespace perfwrap::model
