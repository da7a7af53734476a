// The CPUs on which one part of the run is replayed.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

// Measured shares of the CPUs that the work did not get.
struct Losses {
  double to_spinning = 0;   // taken by threads that spin
  double to_scheduler = 0;  // left idle while threads queued
  double to_waking = 0;     // lost even by a thread that has the CPUs to itself

  void move_towards(const Losses& other, double share);
};

// Where the threads with one mask and one quota run.
struct Seat {
  NodeId node;
  CpuSet mask;
  CgroupId cgroup;  // that has the quota
  // Mean numbers of threads.
  double runnable = 0, spinning = 0, spinning_in_teams = 0;
  Losses losses{};

  // Its threads come here.
  void add(const Seat& other);
};

// Seats that compete for CPUs or for a quota.
struct CpuPool {
  struct Member {
    int seat = kNone;
    int wider = kNone;  // a later member, whose mask holds this one's
    double cpus = 0;
  };
  std::vector<Member> members;
  double cpus = 0, quota = 0, period_s = 0;  // a quota of 0 is none
  double crowding = 0;                       // from 0 to 1: how much it lacks CPUs for all
  Losses losses;

  // Of one member.
  struct Demand {
    double threads = 0, cpus = 0;
    double used_inside = 0, wanted_inside = 0;  // by the members with narrower masks
  };
  struct Supply {
    double allowed = 0;  // the sum of the members' CPUs, by their masks alone
    double ideal = 0;    // what a perfect scheduler gives
    double at_risk = 0;  // the part of that which a real one may leave idle
  };
  // Sets the `cpus` of each member's demand.
  Supply allot(std::span<Demand> demands) const;
};

struct Machine {
  std::vector<Seat> seats;
  std::map<int, std::vector<double>> taken;  // by node and CPU: the share that others used
  std::map<int, double> quotas;              // by cgroup, in CPUs
  std::vector<CpuPool> pools;

  // Makes the pools from the rest.
  void arrange(const Recording& recording);
};

// As the ledger has it, with no losses yet. Sets the seat of each thread that lived then.
Machine measure_machine(const Model& model, const Part& part, std::map<int, int>& seat_of);

// Calls visit(slice, share) for the part's own time.
template <class Visit>
void each_slice(const Model& model, const Part& part, Visit visit) {
  const Windows& windows = model.ledger.windows;
  for (int at = windows.at(part.start_ns); at <= windows.at(part.end_ns - 1); ++at) {
    const double share = windows.overlap_s(at, part.start_ns, part.end_ns) / windows.length_s;
    if (share < 1e-6) continue;
    for (const auto& node : model.ledger.nodes) {
      for (const Slice& slice : node[at].slices) visit(slice, share);
    }
  }
}

}  // namespace perfwrap::model
