// Joins each timed wait to the call that ended it, channel by channel. A call that did not have to
// wait is joined too, by counting bytes and posts: after a speed-up it might.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// Adds the waits, edges and holds within the graph's bursts.
void match_channels(const Recording& recording, Graph& graph);

}  // namespace perfwrap::model
