// What the waits were for, as far as only stacks and roles can tell.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// Time-outs before a wait that is woken are part of that wait. The edges of threads in the
// background go: those hold nobody up. A queue whose fill cannot be seen gets a small capacity.
void settle_waits(const Measurements& model, const Roles& roles,
                  const ById<ThreadId, std::vector<Sample>>& samples,
                  const ById<ThreadId, bool>& is_background, Graph& graph);

}  // namespace perfwrap::model
