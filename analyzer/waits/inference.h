// The edges that no wrapper sees, from the timing of those that one does. All are marked as
// inferred.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// A run of sleeps that ends whenever another thread has got something done becomes one wait for
// that thread. A wait that ends with another thread's life becomes one for it.
void infer_waits(const Measurements& model, const Roles& roles, Graph& graph);

// Time-outs before a wait that is woken are part of that wait. The edges of threads in the
// background go: those hold nobody up. A queue whose fill cannot be seen gets a small capacity.
void settle_waits(const Measurements& model, const Roles& roles,
                  const ById<ThreadId, std::vector<Sample>>& samples,
                  const ById<ThreadId, bool>& is_background, Graph& graph);

}  // namespace perfwrap::model
