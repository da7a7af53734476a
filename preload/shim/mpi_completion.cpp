#include "preload/shim/mpi_completion.h"

#include <cstdlib>

namespace perfwrap::shim {
namespace {

constexpr uint32_t kNone = RequestTable::kNone;

}  // namespace

void remove_request(Recorder& recorder, uint32_t slot) {
  const Request& request = (*requests)[slot];
  if (request.receive && request.active) recorder.header().unmeasured_receives.add(1);
  if (request.arrays != nullptr) free(request.arrays);
  requests->remove(slot);
}

void track_request(Recorder& recorder, Word handle, const Request& request) {
  const bool counts_bytes = request.receive || !request.active;
  // Sends that were complete at once may all share one handle.
  if (!counts_bytes && requests->find(handle) != kNone) return;
  if (!requests->add(handle, request) && counts_bytes) recorder.header().unmeasured_receives.add(1);
}

uint64_t start_requests(Recorder& recorder, Word handles, int count, uint64_t site_key) {
  uint64_t bytes = 0;
  for (int i = 0; i < count; ++i) {
    const uint32_t slot = requests->find(abi.handle_at(handles, i));
    if (slot == kNone) continue;
    Request& request = (*requests)[slot];
    request.active = true;
    request.site_key = site_key;
    if (request.receive) continue;
    bytes += request.bytes;
    recorder.message(mpi::EventKind::Sent, recorder.site(site_key),
                     {request.bytes, request.comm, request.peer, request.tag});
  }
  return bytes;
}

void forget_request(Recorder& recorder, Word handle) {
  const uint32_t slot = requests->find(handle);
  if (slot != kNone) remove_request(recorder, slot);
}

void Completion::complete(int request_index, int status_index) {
  if (request_index < 0 || request_index >= count_) return;  // MPI_UNDEFINED
  const uint32_t slot = tracked_[request_index].slot;
  if (slot == kNone) return;
  Request& request = (*requests)[slot];
  const bool arrived = request.receive && request.active;
  if (request.awaited && request.active) {
    recorder_.message(mpi::EventKind::Finished, recorder_.site(request.site_key),
                      {request.bytes, request.comm, request.peer, request.tag});
  }
  request.active = false;
  if (!arrived) return;
  const Status status = abi.status_at(statuses_, status_index);
  // The status of a file read has only its count set.
  const bool from_file = request.peer == mpi::kNoPeer;
  if (status.cancelled && !from_file) return;
  const uint32_t site = recorder_.site(request.site_key);
  mpi::Site& totals = recorder_.header().sites[site];
  totals.bytes.add(status.bytes);
  totals.received_bytes.add(status.bytes);
  recorder_.message(mpi::EventKind::Received, site,
                    {status.bytes, request.comm, from_file ? mpi::kNoPeer : status.source,
                     from_file ? 0 : status.tag});
}

}  // namespace perfwrap::shim
