// How much of the CPU time is spinning. Samples show it. /proc does not, so without them that of a
// thread runtime is inferred.
#pragma once

#include "analyzer/ledger/ledger.h"

namespace perfwrap::model {

// Whether the thread gives up its CPU so often that it must be waiting in a loop of sched_yield.
bool yields_constantly(const Slice& slice);

// Moves time from kWorking and kInKernel to kSpinning. Returns how much of that was only inferred.
double find_spinning(const Recording& recording, NodeWindow& window);

}  // namespace perfwrap::model
