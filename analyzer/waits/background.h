// Loggers, monitors and their like run until they are told to stop, and so take as long as the job
// does. They use CPUs and locks, and hold nobody up otherwise.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// Those that nobody waited for at length, and that were still there when the work was done.
ById<ThreadId, bool> find_background(const Measurements& model, const Roles& roles,
                                     const Graph& graph);

}  // namespace perfwrap::model
