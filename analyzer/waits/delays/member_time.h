// One team's members in the windows in which it sets the pace.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

struct MemberTime {
  Account account;  // of all its threads
  double useful_s = 0;
  // For how long it had something to do, which includes sleep and storage. With several threads
  // that lies somewhere between the busiest's time and the sum.
  double least_busy_s = 0, most_busy_s = 0;
  double storage_s = 0, queue_s = 0;  // of the thread that had most; a quota's queueing is left out
};

std::vector<MemberTime> measure_members(const Model& model, const Team& team, int window);

// Of the waiting for peers, what uneven work explains and uneven access to CPUs does not.
double waiting_for_work_s(const Model& model, const Team& team,
                          const std::vector<MemberTime>& members, int window, double waiting_s);

struct TeamWindows {
  const Model& model;
  Team& team;
  std::vector<std::array<Cost, kDelayCount>>& costs;  // by window
  std::map<int, std::vector<MemberTime>> members;     // by window

  [[nodiscard]] double size() const { return static_cast<double>(team.members.size()); }
  [[nodiscard]] bool restarts() const;
  // Notes who was at work during a delay.
  void blame(Delay delay, ThreadId thread, StackId stack, double seconds) const;
};

}  // namespace perfwrap::model
