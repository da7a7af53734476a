// A main thread often starts its helpers, and then calls their function itself.
#pragma once

#include "analyzer/stacks/samples.h"
#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// Of their time: what two threads must have in the same call paths to be alike. Those of one pool
// differ by the tasks that they happened to get, and by the noise of a few samples.
inline constexpr double kLeastInCommon = 0.25;

// Whether most of the work of `main` is in the function that these threads run, while they live,
// and is there like theirs. A helper that both reach from different functions says nothing.
bool takes_share_of(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                    const Graph& graph, ThreadId main, const std::vector<int>& threads);

}  // namespace perfwrap::model
