// A recording, with all that follows from it without asking who waited for whom.
#pragma once

#include "analyzer/ingest/call_paths.h"
#include "analyzer/ingest/thresholds.h"
#include "analyzer/ledger/ledger.h"
#include "analyzer/mpi/mpi_waits.h"
#include "analyzer/roles/workers.h"
#include "base/weights.h"

namespace perfwrap::model {

// Its parts point at each other, so it stays where it is made.
struct Measurements {
  // `calls` hears of each MPI call once it is matched. The model keeps only their sums.
  explicit Measurements(Recording from, MatchListener* calls = nullptr,
                        int most_windows = kMostWindows);
  Measurements(const Measurements&) = delete;
  Measurements& operator=(const Measurements&) = delete;
  ~Measurements() = default;

  const Recording recording;
  const StackIndex stacks;
  const CallPaths paths;
  const std::vector<int> entries;  // see roles/entries.h
  const Workers workers;
  const ById<NodeId, Allocation> allocations;
  const std::vector<NodeId> worker_nodes;  // those that have workers, in order
  const Ledger ledger;
  const Communicators communicators;
  const MpiWaits mpi;

  [[nodiscard]] double wall_s() const { return ledger.windows.count * ledger.windows.length_s; }
  // Null if the thread did not live in that window.
  [[nodiscard]] const Slice* slice(ThreadId thread, int window) const;
  // Of the threads that do the workers' work.
  [[nodiscard]] Account workers_account() const;
  // Of the whole job on the nodes that have workers, also what only its parents' totals show.
  [[nodiscard]] double cpu_s() const;
  // In the allocations of those nodes.
  [[nodiscard]] int cores() const;
  [[nodiscard]] int cpus() const;

  // Calls visit(node, window) for every window of every node that has workers.
  template <class Visit>
  void each_window(Visit visit) const {
    for (const NodeId node : worker_nodes) {
      for (const NodeWindow& window : ledger.nodes[node]) visit(node, window);
    }
  }
};

}  // namespace perfwrap::model
