// Each thread's CPU time by function. A Python thread's goes to the innermost of the user's own
// functions, with the libraries that it calls; any other's to the native function.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

struct ProfileRow {
  ThreadId thread;
  FrameId frame;  // the function's busiest line
  double cpu_s = 0;
  int64_t samples = 0;
};

// Time inside MPI calls is left out: the shim has it exactly.
std::vector<ProfileRow> make_profile(const Measurements& model);

}  // namespace perfwrap::model
