// Cuts a thread's life into stretches, which add up to its ledger in every window.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/timeline/call.h"
#include "analyzer/timeline/stretch.h"

namespace perfwrap::timeline {

// With in_calls still 0.
Stretches cut_stretches(const model::Model& model, int thread);

// Adds these calls to in_calls and in_waits.
void cover(Stretches& stretches, std::span<const Call> calls);

}  // namespace perfwrap::timeline
