// A thread that sleeps and looks again is waiting, though no call joins it to another.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

// A run of sleeps that ends whenever another thread has got something done becomes one wait for
// that thread.
void infer_polls(const Measurements& model, const Roles& roles, Graph& graph);

}  // namespace perfwrap::model
