// Where the workers lost time inside the program. In each window one team sets the pace, and the
// time of its average member is split among these causes, so that no second has two.
#pragma once

#include <array>

#include "analyzer/ingest/recording.h"
#include "base/weights.h"
#include "schemas/account.h"

namespace perfwrap::model {

struct Model;

enum Delay : uint8_t {
  kForPeer,     // another member was still at work
  kForFeeder,   // one thread outside the team was: a producer or a learner
  kInTransfer,  // tasks, results or messages were being handed over
  kForStorage,
  kForMemory,  // the kernel was freeing memory, or fetching back what it had freed
  kForGil,
  kInStart,
  kInRestart,
  kUnexplained,
  kDelayCount
};

struct Cost {
  double wall_s = 0;
  double cpu_s = 0;  // of any thread, that would go with it
};

// One of a team: a worker, or a program's main thread that waits for a single helper.
struct TeamMember {
  std::string name;
  ProcessId process;
  std::vector<int> threads;  // that do its work
  int64_t start_ns = 0, end_ns = 0;
  int64_t lives = 0;
  double waited_s = 0, caused_s = 0;  // for its peers, and of their waiting
};

// Workers that do the same job side by side.
struct Team {
  std::vector<TeamMember> members;
  bool of_ranks = false, of_threads = false;
  bool has_inner_teams = false;  // its threads have OpenMP teams of their own
  bool consumes = false;         // its one member may take what another thread makes
  int64_t start_ns = 0, end_ns = 0;
  int leader = kNone;   // a rank that hands out the work or learns: a member, but not a peer
  double messages = 0;  // that a pool's members handed over, if they did so all the time
  // Who was at work during each delay, and in which Python stack.
  std::array<Weights, kDelayCount> threads, stacks;

  // Whether a member that spins is waiting for the others.
  [[nodiscard]] bool spins_for_peers() const { return of_threads && !has_inner_teams; }
};

struct Delays {
  std::vector<Team> teams;
  std::vector<int> team_of;  // by window; kNone if there are no workers
  std::vector<std::array<Cost, kDelayCount>> windows;

  [[nodiscard]] double total_s(Delay delay) const;
  // The one that lost most to it. There must be a team.
  [[nodiscard]] const Team& worst_team(Delay delay) const;
  // The one that set the pace for longest, or null.
  [[nodiscard]] const Team* main_team() const;
};

Delays find_delays(const Model& model);

}  // namespace perfwrap::model
