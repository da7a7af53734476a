// The ledger: the run cut into equal windows, with each thread's account and each CPU's in every
// one.
#pragma once

#include <algorithm>
#include <vector>

#include "analyzer/ingest/call_paths.h"
#include "analyzer/ledger/allocation.h"
#include "base/windows.h"
#include "schemas/account.h"

namespace perfwrap::model {

inline constexpr int kMostWindows = 200;

// One thread in one window.
struct Slice {
  ThreadId thread;
  Account account;
  double mpi_s = 0;          // inside MPI, on a CPU or not
  double mpi_waiting_s = 0;  // the part of kInMpi that moved no data
  std::optional<double>
      sampled_spinning_s;  // by native samples; without them kSpinning is inferred
  double time_slices = 0, faults = 0;
  ActivityTimes activities;  // of its time on a CPU outside MPI
  const CpuSet* mask = nullptr;

  // CPU time that the job needs wherever it runs.
  [[nodiscard]] double useful_s() const {
    return account.cpu_s() - mpi_waiting_s - account.in[kSpinning];
  }
};

struct CpuUse {
  double job_s = 0;  // by where its threads were last seen, so only sums over a mask are exact
  double idle_s = 0, taken_s = 0;
  double rest_s = 0;  // what the job does not explain; noise can make it negative
};

struct Throttling {
  double throttled_s = 0;  // summed over CPUs
  double periods = 0, throttled_periods = 0;
};

struct NodeWindow {
  std::vector<Slice> slices;
  std::vector<CpuUse> cpus;              // indexed by the CPU's id
  double observed_s = 0;                 // how much of the window an agent watched the CPUs
  double others_s = 0;                   // on the whole node
  std::map<int, Throttling> throttling;  // by cgroup

  [[nodiscard]] double idle_s(const CpuSet& set) const;
  // From any one CPU.
  [[nodiscard]] double most_taken_s() const {
    double most_s = 0;
    for (const CpuUse& use : cpus) most_s = std::max(most_s, use.taken_s);
    return most_s;
  }
  [[nodiscard]] double others_on(const CpuSet& set) const;
  // others_s, placed where the job leaves time unexplained.
  [[nodiscard]] std::vector<double> others_by_cpu() const;
};

// Each second of each allocated CPU is in exactly one of these.
struct AllocationAccount {
  double job_s = 0, others_s = 0, taken_s = 0, idle_s = 0, unattributed_s = 0;
};

struct Ledger {
  Windows windows;
  ById<NodeId, std::vector<NodeWindow>> nodes;  // each by window
  ById<NodeId, AllocationAccount> allocations;
  ById<ThreadId, Account> threads;
  ById<ThreadId, ActivityTimes> activities;
  // CPU time that the job's own totals show but no thread does: lives too short to be seen.
  ById<NodeId, double> unseen_cpu_s;
  // By window: where its slice is among those of its node.
  ById<ThreadId, std::map<int, int>> slice_index;
  bool spinning_inferred = false, gil_inferred = false;  // for a part that matters
};

// A few windows are made even if `most_windows` is less, since the rules need them.
int count_windows(const Recording& recording, int most_windows);

Ledger make_ledger(const Recording& recording, const CallPaths& paths,
                   const ById<NodeId, Allocation>& allocations, int most_windows);

}  // namespace perfwrap::model
