// Cuts a thread's life into stretches, which add up to its ledger in every window.
#pragma once

#include "analyzer/waits/model.h"
#include "report/timeline/call.h"
#include "report/timeline/stretch.h"

namespace perfwrap::timeline {

// With in_calls still 0.
Stretches cut_stretches(const model::Model& model, ThreadId thread);
// Joins neighbours, so that at most so many are left. The time in each state stays.
Stretches join_stretches(Stretches stretches, size_t most);

// Adds these calls to in_calls and in_waits.
void cover(Stretches& stretches, std::span<const Call> calls);

}  // namespace perfwrap::timeline
