// The edges that no wrapper sees, from the timing of those that one does. All are marked as
// inferred.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// How long a thread may take to be seen at its next call.
inline constexpr int64_t kCallSlackNs = 200'000;

// A wait that ends with another thread's life becomes one for it. Closed streams and polls follow.
void infer_waits(const Measurements& model, const Roles& roles, Graph& graph);

}  // namespace perfwrap::model
