#include "preload/shim/mpi_completion.h"

#include <cstdlib>

namespace perfwrap::shim {
namespace {

constexpr uint32_t kNone = RequestTable::kNone;

void remove_request(Recorder& recorder, uint32_t slot) {
  const Request& request = (*requests)[slot];
  if (request.receive && request.active) recorder.header().unmeasured_receives.add(1);
  if (request.arrays != nullptr) free(request.arrays);
  requests->remove(slot);
}

void record_completed(Recorder& recorder, Request& request, Word statuses, int position) {
  const bool arrived = request.receive && request.active;
  if (request.awaited && request.active) {
    recorder.message(mpi::EventKind::Finished, recorder.site(request.site_key),
                     {request.bytes, request.comm, request.peer, request.tag});
  }
  request.active = false;
  if (!arrived) return;
  const Status status = abi.status_at(statuses, position);
  // The status of a file read has only its count set.
  const bool from_file = request.peer == mpi::kNoPeer;
  if (status.cancelled && !from_file) return;
  const uint32_t site = recorder.site_of_request(request.site_key);
  mpi::Site& totals = recorder.header().sites[site];
  totals.bytes.add(status.bytes);
  totals.received_bytes.add(status.bytes);
  recorder.message(mpi::EventKind::Received, site,
                   {status.bytes, request.comm, from_file ? mpi::kNoPeer : status.source,
                    from_file ? 0 : status.tag});
}

// Visits each completed request that the table has, and hides it meanwhile.
template <class Visit>
void each_completed(const Completion& call, Visit visit) {
  for (int position = 0; position < call.completed; ++position) {
    const int index = call.indices != nullptr ? call.indices[position] : position;
    if (index < 0 || index >= call.count) continue;  // MPI_UNDEFINED
    const Word handle = abi.handle_at(call.handles_before, index);
    const uint32_t slot = requests->take(handle, call.table_time);
    if (slot != kNone) visit(slot, handle, index, position);
  }
}

}  // namespace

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
  const uint32_t slot = requests->take(handle, RequestTable::now());
  if (slot != kNone) remove_request(recorder, slot);
}

uint64_t Completion::bytes() const {
  uint64_t sum = 0;
  each_completed(*this, [&](uint32_t slot, Word handle, int /*index*/, int position) {
    const Request& request = (*requests)[slot];
    if (request.active)
      sum += request.receive ? abi.status_at(statuses, position).bytes : request.bytes;
    requests->put_back(slot, handle);
  });
  return sum;
}

void Completion::record(Recorder& recorder) const {
  each_completed(*this, [&](uint32_t slot, Word handle, int index, int position) {
    record_completed(recorder, (*requests)[slot], statuses, position);
    if (abi.handle_at(handles_after, index) == handle) return requests->put_back(slot, handle);
    remove_request(recorder, slot);
  });
}

void Completion::forget_gone(Recorder& recorder) const {
  for (int index = 0; index < count; ++index) {
    const Word handle = abi.handle_at(handles_before, index);
    if (abi.handle_at(handles_after, index) == handle) continue;
    const uint32_t slot = requests->take(handle, table_time);
    if (slot != kNone) remove_request(recorder, slot);
  }
}

}  // namespace perfwrap::shim
