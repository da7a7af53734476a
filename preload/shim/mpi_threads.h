// Gives each thread that calls MPI a recorder, on a segment that the agent knows of.
#pragma once

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/mpi_repeated_poll.h"

namespace perfwrap::shim {

// How many of the functions before this one are polls.
constexpr size_t polls_before(mpi::Id function) {
  return std::count_if(mpi::kFunctions.begin(),
                       mpi::kFunctions.begin() + static_cast<size_t>(function),
                       [](const mpi::Function& each) { return each.polls(); });
}

struct ThreadState {
  Recorder* recorder;
  // The stack frame of the wrapper under way, and the word at its top. Deeper wrappers are MPI
  // calling itself. Unlike a depth, this recovers when an error handler throws or jumps out of the
  // call.
  const uintptr_t* outer_frame;
  uintptr_t outer_word;
  const void* fortran_caller;
  bool unrecorded;
  // For each function that polls, where it was last called from. This saves looking for the site.
  struct LastPoll {
    const void* caller;
    mpi::Site* site;
  };
  std::array<LastPoll, polls_before(mpi::Id::Count)> last_polls;
  RepeatedPoll repeated;
};
extern PW_THREAD_LOCAL ThreadState thread_state;

// At a thread's first MPI call. Null if it is not to have a recorder.
Recorder* start_recorder();
// At the end of a thread, with a Permit. Returns the ticks that it spent in MPI, which are 0 only
// if it had no recorder.
uint64_t release_recorder();
// In a child of fork, which must not write into its parent's segments.
void forget_recorders();

}  // namespace perfwrap::shim
