// Follows requests through the calls that start, complete and free them, so that a receive is
// credited with the bytes that really arrived.
#pragma once

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/mpi_requests.h"

namespace perfwrap::shim {

void track_request(Recorder& recorder, Word handle, const Request& request);

// Returns the bytes of the sends and collectives among them. Receives are credited to `site_key`.
uint64_t start_requests(Recorder& recorder, Word handles, int count, uint64_t site_key);

// Call before MPI_Request_free.
void forget_request(Recorder& recorder, Word handle);

// Spans one call that may complete requests. It has no destructor: a throw from an error handler
// leaves its entries hidden, which loses their bytes and harms nothing.
class Completion {
 public:
  // Before the call. Replaces `statuses` with scratch memory if the caller ignores those we need.
  Completion(Recorder& recorder, Word handles, int count, Word& statuses);

  [[nodiscard]] bool tracks_any() const { return tracked_ != nullptr; }
  // After it, for each request that MPI says is complete.
  void complete(int request, int status);
  // Last, whatever the call returned.
  void finish();

 private:
  struct Tracked {
    Word handle;
    uint32_t slot;
  };

  Recorder& recorder_;
  Word handles_, statuses_ = 0;
  int count_;
  Tracked* tracked_ = nullptr;
};

}  // namespace perfwrap::shim
