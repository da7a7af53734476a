#include "analyzer/model/model.h"

#include "analyzer/model/mpi/clocks.h"

namespace perfwrap::model {

Model::Model(Recording from, MatchListener* calls, int most_windows)
    : recording(align_clocks(std::move(from))),
      stacks(describe_stacks(recording)),
      workers(find_workers(recording, stacks)),
      allocations(find_allocations(recording, workers)),
      ledger(make_ledger(recording, allocations, most_windows)),
      communicators(recording),
      mpi(find_mpi_waits(recording, communicators, ledger.windows, calls)),
      delays(find_delays(*this)) {}

const Slice* Model::slice(int thread, int window) const {
  const auto found = ledger.slice_index[thread].find(window);
  if (found == ledger.slice_index[thread].end()) return nullptr;
  return &ledger.nodes[recording.process_of(thread).node][window].slices[found->second];
}

Account Model::workers_account() const {
  Account total;
  for (size_t thread = 0; thread < ledger.threads.size(); ++thread) {
    if (workers.is_active[thread]) total.add(ledger.threads[thread]);
  }
  return total;
}

int Model::cores() const {
  int total = 0;
  for (size_t node = 0; node < allocations.size(); ++node) {
    if (allocations[node].has_workers)
      total += count_cores(recording.nodes[node], allocations[node].cpus);
  }
  return total;
}

int Model::cpus() const {
  int total = 0;
  for (const Allocation& allocation : allocations)
    total += allocation.has_workers ? allocation.cpus.size() : 0;
  return total;
}

}  // namespace perfwrap::model
