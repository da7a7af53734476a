// Turns one thread's samples into slices. All queueing is left under kBehindOwn, and all spinning
// in runtimes under kWorking and kInKernel: splitting those takes the rest of the node.
#pragma once

#include "analyzer/ledger/ledger.h"

namespace perfwrap::model {

struct ThreadWindow {
  Slice slice;
  std::map<int, double> cpu_s;  // by the CPU that it was seen on; -1 if never seen
};

// Of a thread that was not runnable.
State blocked_state(spool::State state, int64_t flags);

// From one sample to the next.
struct SampledSpan {
  int64_t from_ns = 0, to_ns = 0;
  int last_cpu = -1;
  Account account;
  double mpi_s = 0, mpi_waiting_s = 0, time_slices = 0, faults = 0;  // as in Slice
};
std::vector<SampledSpan> spans_of(const Thread& thread);

// By window.
std::map<int, ThreadWindow> slice_thread(const Recording& recording, int index,
                                         const Windows& windows);

}  // namespace perfwrap::model
