// A poll is usually explained by what its thread reads next. This finds who ended the others.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// For the waits in poll, select, epoll and accept that have no waker yet.
void infer_poll_wakers(const Recording& recording, Graph& graph);

}  // namespace perfwrap::model
