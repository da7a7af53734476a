// Everything that the rules may look at.
#pragma once

#include "analyzer/model/delays.h"
#include "analyzer/model/ledger.h"
#include "analyzer/model/mpi/waits.h"
#include "analyzer/model/workers.h"

namespace perfwrap::model {

// Its parts point at each other, so it stays where it is made.
struct Model {
  // `calls` hears of each MPI call once it is matched. The model keeps only their sums.
  explicit Model(Recording from, MatchListener* calls = nullptr, int most_windows = kMostWindows);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  const Recording recording;
  const PythonStacks stacks;
  const Workers workers;
  const std::vector<Allocation> allocations;
  const Ledger ledger;
  const Communicators communicators;
  const MpiWaits mpi;
  const Delays delays;  // made last, from all the above

  [[nodiscard]] double wall_s() const { return ledger.windows.count * ledger.windows.length_s; }
  // Null if the thread did not live in that window.
  [[nodiscard]] const Slice* slice(int thread, int window) const;
  // Of the threads that do the workers' work.
  [[nodiscard]] Account workers_account() const;
  // In the allocations of the nodes that have workers.
  [[nodiscard]] int cores() const;
  [[nodiscard]] int cpus() const;

  // Calls visit(node, window) for every window of every node that has workers.
  template <class Visit>
  void each_window(Visit visit) const {
    for (int node = 0; node < count_of(ledger.nodes); ++node) {
      if (!allocations[node].has_workers) continue;
      for (const NodeWindow& window : ledger.nodes[node]) visit(node, window);
    }
  }
};

}  // namespace perfwrap::model
