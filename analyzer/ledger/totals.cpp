#include "analyzer/ledger/totals.h"

#include <cmath>

#include "analyzer/ledger/masks.h"
#include "analyzer/ledger/occupancy.h"

namespace perfwrap::model {

RunTotals total_of_run(const Measurements& model) {
  const Windows& windows = model.ledger.windows;
  RunTotals totals;
  std::vector<double> runnable_s(windows.count);
  std::vector<double> threads(windows.count);
  double probes_ns = 0;
  int probes = 0;
  for (NodeId node = 0; node < count_of(model.recording.nodes); ++node) {
    const bool has_workers = model.allocations[node].has_workers;
    for (int at = 0; at < windows.count; ++at) {
      const NodeWindow& window = model.ledger.nodes[node][at];
      for (const Slice& slice : window.slices) {
        totals.useful_cpu_s += slice.useful_s();
        runnable_s[at] += slice.account.runnable_s();
        if (model.workers.is_active[slice.thread])
          threads[at] += slice.account.alive_s() / windows.length_s;
      }
      if (has_workers) totals.shared_core_s += measure_sharing(model, node, window).shared_s;
    }
    if (const auto probe = model.recording.nodes[node].probe(); probe && has_workers) {
      probes_ns += static_cast<double>(probe->cpu_ns);
      totals.probe_ns = probes_ns / ++probes;
      totals.probe_version = probe->kernel_version;
    }
  }
  for (const double each_s : runnable_s)
    totals.stalled_s += std::max(windows.length_s - each_s, 0.0);
  totals.active_threads = std::round(std::ranges::max(threads));
  return totals;
}

WorkerTotals total_of_worker(const Measurements& model, const Worker& worker) {
  WorkerTotals totals;
  for (const int index : worker.threads) {
    const Thread& thread = model.recording.threads[index];
    totals.account.add(model.ledger.threads[index]);
    totals.mpi_ns += thread.totals().mpi_ns;
    if (!model.workers.is_active[index]) continue;
    totals.blocked_s += model.ledger.threads[index].blocked_s();
    if (const CpuSet* mask = usual_mask(thread)) totals.cpus.add(*mask);
  }
  return totals;
}

}  // namespace perfwrap::model
