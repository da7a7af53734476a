#include "analyzer/ledger/measurements.h"

#include "analyzer/ingest/driver_waits.h"
#include "analyzer/mpi/clocks.h"
#include "analyzer/roles/entries.h"

namespace perfwrap::model {
namespace {

std::vector<NodeId> nodes_with_workers(const ById<NodeId, Allocation>& allocations) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < count_of(allocations); ++node) {
    if (allocations[node].has_workers) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

Measurements::Measurements(Recording from, MatchListener* calls, int most_windows)
    : recording(align_clocks(without_drivers_as_storage(std::move(from)))),
      stacks(describe_stacks(recording)),
      paths(find_call_paths(recording, stacks)),
      entries(find_entries(recording, stacks, paths)),
      workers(find_workers(recording, stacks, entries)),
      allocations(find_allocations(recording, workers)),
      worker_nodes(nodes_with_workers(allocations)),
      ledger(make_ledger(recording, paths, allocations, most_windows)),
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
  for (const NodeId node : worker_nodes) total_s += ledger.unseen_cpu_s[node];
  each_window([&](int /*node*/, const NodeWindow& window) {
    for (const Slice& slice : window.slices) total_s += slice.account.cpu_s();
  });
  return total_s;
}

int Measurements::cores() const {
  int total = 0;
  for (const NodeId node : worker_nodes)
    total += recording.nodes[node].cores_in(allocations[node].cpus);
  return total;
}

int Measurements::cpus() const {
  int total = 0;
  for (const NodeId node : worker_nodes) total += allocations[node].cpus.size();
  return total;
}

}  // namespace perfwrap::model
