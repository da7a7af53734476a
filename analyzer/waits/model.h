// A recording, with all that was measured of it and who waited for whom.
#pragma once

#include "analyzer/waits/device_load.h"
#include "analyzer/waits/mpi_edges.h"
#include "analyzer/waits/regions.h"
#include "analyzer/waits/steps.h"
#include "analyzer/waits/teams.h"

namespace perfwrap::model {

// It must be there before the measurements, which match the calls.
struct MpiListening {
  MpiEdges mpi_edges;
};

struct Model : private MpiListening, Measurements {
  // `calls` hears of each MPI call once it is matched.
  explicit Model(Recording from, MatchListener* calls = nullptr, int most_windows = kMostWindows);

  ById<ThreadId, std::vector<Sample>> samples;
  Graph graph;
  Roles roles;
  ById<ThreadId, bool> is_background;
  std::vector<Part> parts;
  std::vector<std::vector<DeviceUse>> devices;  // by process
  std::vector<DeviceLoad> device_loads;
  Waiting waiting;
  std::vector<Team> teams;
  std::vector<TeamRegions> openmp;
  std::optional<Steps> steps;

  [[nodiscard]] bool is_in_background(RoleId role) const {
    return is_background[roles.list[role].members[0]];
  }
  // Null unless the thread is the first of an OpenMP team whose regions are known.
  [[nodiscard]] const TeamRegions* regions_of(ThreadId master) const {
    const auto found = std::ranges::find(openmp, roles.of[master], &TeamRegions::role);
    return found != openmp.end() ? &*found : nullptr;
  }
  // Of the run, for which bursts stand.
  [[nodiscard]] double timed_share() const;
};

}  // namespace perfwrap::model
