#include "analyzer/ledger/measurements.h"

#include "analyzer/mpi/clocks.h"

namespace perfwrap::model {

Measurements::Measurements(Recording from, MatchListener* calls, int most_windows)
    : recording(align_clocks(std::move(from))),
      stacks(describe_stacks(recording)),
      workers(find_workers(recording, stacks)),
      allocations(find_allocations(recording, workers)),
      ledger(make_ledger(recording, allocations, most_windows)),
      communicators(recording),
      mpi(find_mpi_waits(recording, communicators, ledger.windows, calls)) {}

const Slice* Measurements::slice(ThreadId thread, int window) const {
  const auto found = ledger.slice_index[thread].find(window);
  if (found == ledger.slice_index[thread].end()) return nullptr;
  return &ledger.nodes[recording.process_of(thread).node][window].slices[found->second];
}

Account Measurements::workers_account() const {
  Account total;
  for (size_t thread = 0; thread < ledger.threads.size(); ++thread) {
    if (workers.is_active[thread]) total.add(ledger.threads[thread]);
  }
  return total;
}

double Measurements::cpu_s() const {
  double total_s = 0;
  for (size_t node = 0; node < allocations.size(); ++node)
    total_s += allocations[node].has_workers ? ledger.unseen_cpu_s[node] : 0;
  each_window([&](int /*node*/, const NodeWindow& window) {
    for (const Slice& slice : window.slices) total_s += slice.account.cpu_s();
  });
  return total_s;
}

int Measurements::cores() const {
  int total = 0;
  for (size_t node = 0; node < allocations.size(); ++node) {
    if (allocations[node].has_workers)
      total += recording.nodes[node].cores_in(allocations[node].cpus);
  }
  return total;
}

int Measurements::cpus() const {
  int total = 0;
  for (const Allocation& allocation : allocations)
    total += allocation.has_workers ? allocation.cpus.size() : 0;
  return total;
}

}  // namespace perfwrap::model
