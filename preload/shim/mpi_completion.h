// Follows requests through the calls that start, complete and free them, so that a receive is
// credited with the bytes that really arrived.
#pragma once

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/mpi_requests.h"

namespace perfwrap::shim {

// Inline, so that the request is built in its place.
[[gnu::always_inline]] inline void track_request(Recorder& recorder, Word handle,
                                                 const Request& request) {
  const bool counts_bytes = request.receive || !request.active;
  // Sends that were complete at once may all share one handle.
  if (!counts_bytes && requests->find(handle) != RequestTable::kNone) return;
  if (!requests->add(handle, request) && counts_bytes) recorder.header().unmeasured_receives.add(1);
}

// Returns the bytes of the sends and collectives among them. Receives are credited to `site_key`.
uint64_t start_requests(Recorder& recorder, Word handles, int count, uint64_t site_key);

// Call before MPI_Request_free.
void forget_request(Recorder& recorder, Word handle);

// What a call of MPI_Wait, MPI_Test or their like did to its requests.
struct Completion {
  Word handles_before, handles_after, statuses;  // arrays; MPI overwrites a request that is gone
  int count;
  uint64_t table_time;  // before the call
  int completed;        // how many, each with the next status
  const int* indices;   // which; null for the first ones

  // Of the receives and the large sends among them.
  [[nodiscard]] uint64_t bytes() const;
  void record(Recorder& recorder) const;
  // After a call that failed.
  void forget_gone(Recorder& recorder) const;
};

}  // namespace perfwrap::shim
