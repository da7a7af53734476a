// Waits that the end of a process has ended, though no wrapped call shows it.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// Adds waits in calls that are not wrapped, such as wait() or sigsuspend().
void infer_unwrapped_joins(const Recording& recording, Graph& graph);

// Explains waits that nothing was seen to end.
void infer_waits_for_ends(const Recording& recording, Graph& graph);

}  // namespace perfwrap::model
