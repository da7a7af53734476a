// Follows requests through the calls that start, complete and free them, so that a receive is
// credited with the bytes that really arrived.
#pragma once

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/mpi_requests.h"

namespace perfwrap::shim {

void track_request(Recorder& recorder, Word handle, const Request& request);

// Returns the bytes of the sends and collectives among them. Receives are credited to `site_key`.
uint64_t start_requests(Recorder& recorder, Word handles, int count, uint64_t site_key);

void remove_request(Recorder& recorder, uint32_t slot);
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

// These two are inline, since a program may poll millions of times a second.
[[gnu::always_inline]] inline Completion::Completion(Recorder& recorder, Word handles, int count,
                                                     Word& statuses)
    : recorder_(recorder), handles_(handles), count_(count) {
  if (handles == 0 || count <= 0) return;
  auto* tracked =
      static_cast<Tracked*>(recorder.scratch(count * (sizeof(Tracked) + kMaxStatusSize)));
  if (tracked == nullptr) return;
  for (int i = 0; i < count; ++i) {
    const Word handle = abi.handle_at(handles, i);
    tracked[i] = {handle, requests->find(handle)};
    if (tracked[i].slot == RequestTable::kNone) continue;
    requests->hide(tracked[i].slot);
    tracked_ = tracked;
  }
  if (tracked_ != nullptr && statuses == abi.status_ignore) {
    statuses = reinterpret_cast<Word>(tracked + count);
  }
  statuses_ = statuses;
}

// MPI overwrites the handle of a request that is gone, also when the call reports an error.
[[gnu::always_inline]] inline void Completion::finish() {
  for (int i = 0; i < count_; ++i) {
    const auto [handle, slot] = tracked_[i];
    if (slot == RequestTable::kNone) continue;
    if (abi.handle_at(handles_, i) == handle) {
      requests->show(slot, handle);
    } else {
      remove_request(recorder_, slot);
    }
  }
}

}  // namespace perfwrap::shim
