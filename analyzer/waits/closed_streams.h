// A read also ends when the other side closes the pipe or socket, which no wrapper times.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// A member's wait without a waker that found the end of its stream becomes one for the last thread
// that wrote there.
void infer_closers(const Recording& recording, const Roles& roles, Graph& graph);

}  // namespace perfwrap::model
