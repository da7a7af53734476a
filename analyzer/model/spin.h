// Infers how much of a thread runtime's CPU time is spinning. /proc cannot see it, so this is a
// model.
#pragma once

#include "analyzer/model/ledger.h"

namespace perfwrap::model {

// Whether the thread gives up its CPU so often that it must be waiting in a loop of sched_yield.
bool yields_constantly(const Slice& slice);

// Moves time from kWorking and kInKernel to kSpinning, in the processes that run a runtime's pool.
void infer_spinning(const Recording& recording, NodeWindow& window);

}  // namespace perfwrap::model
