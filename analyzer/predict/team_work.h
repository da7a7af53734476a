// The threads of an OpenMP or BLAS runtime wait in ways that no wrapper sees. So a team is replayed
// in the lane of its master, from the ledger: the master's serial part, what the busiest thread
// does beyond the others, and the rest side by side.
#pragma once

#include "analyzer/predict/mixes.h"

namespace perfwrap::model {

// Of one window.
struct TeamWork {
  double serial_s = 0, uneven_s = 0, together_s = 0;  // CPU time
  double queue_s = 0, waiting_s = 0;  // of all its threads; and the master's for the others
  double fork_join_share = 0;         // of that waiting
  int threads = 0;

  [[nodiscard]] double wall_s() const { return serial_s + uneven_s + together_s / threads; }
};

class TeamWorks {
 public:
  explicit TeamWorks(const Model& model);

  // Null unless a team of this thread's worked in that window.
  [[nodiscard]] const TeamWork* of(ThreadId master, int window) const;

 private:
  std::map<std::pair<int, int>, TeamWork> works_;
};

// Appends this share of the window's work, in steps that are otherwise like `like`.
void add_team_steps(const TeamWork& work, double share, Step like, Mixer& mixer, Lane& lane);

}  // namespace perfwrap::model
