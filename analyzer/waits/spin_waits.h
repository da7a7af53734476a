// A thread that spins in the job's own code waits for another, and no wrapper sees that. Its
// samples do: each run of them in a spin loop becomes a wait, for whoever was at work meanwhile.
// Waits that are shorter than the time between two samples come out as fewer and longer ones, with
// the same sum.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

void infer_spin_waits(const Measurements& model, const Roles& roles, Graph& graph);
// Whether it spins, in a process whose other threads wait for the GIL.
bool keeps_gil_from_others(const Measurements& model, ThreadId thread);

}  // namespace perfwrap::model
