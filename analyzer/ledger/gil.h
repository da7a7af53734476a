// Waiting for the GIL, in processes whose memory could not be read. A thread that wants the GIL
// wakes every 5 ms to ask for it, while one that waits for work sleeps on. /proc counts those
// wakings.
#pragma once

#include "analyzer/ledger/ledger.h"

namespace perfwrap::model {

// Moves time from kOnLock to kOnGil, and returns how much.
double infer_gil_waits(const Recording& recording, NodeWindow& window, double length_s);

}  // namespace perfwrap::model
