// What the teams of OpenMP do in each parallel region, from the stacks of their threads. The
// runtime is neither wrapped nor asked.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// The five times are of the wall clock, as means over the role's teams, and add up to the region's.
struct Region {
  SourcePlace place;    // where it begins. Empty for all that lies outside the regions
  double serial_s = 0;  // the first thread works alone
  double work_s = 0;    // what the rest would take if it were divided evenly
  double locks_s = 0;   // in criticals and other locks
  double fork_join_s = 0;
  double imbalance_s = 0;   // all other waiting
  bool deals_work = false;  // most of fork_join_s is for handing out iterations or tasks

  [[nodiscard]] double wall_s() const {
    return serial_s + work_s + locks_s + fork_join_s + imbalance_s;
  }
};

// Of the teams whose first threads are of one role.
struct TeamRegions {
  RoleId role;
  std::vector<ThreadId> masters;
  std::set<int> members;        // the other threads, as far as they ever ran
  int threads = 0;              // in the largest team. If only its first ran, as many as have a CPU
  std::vector<Region> regions;  // the longest first
  std::set<int> serial_paths;   // in which a first thread works alone

  // Threads that sleep thousands of times a second get few samples, and those must tell whether
  // they wait at a lock, for each other, or for a region to begin.
  bool has_too_few_samples = false;

  // Summed over the regions.
  [[nodiscard]] double sum_s(double Region::*part) const;
  // The one with most of that. There is always one.
  [[nodiscard]] const Region& worst(double Region::*part) const;
};

// Only of teams that run the program's own code, and were sampled at it.
std::vector<TeamRegions> find_regions(const Measurements& model, const Roles& roles);

}  // namespace perfwrap::model
