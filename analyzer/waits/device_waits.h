// Waits for a GPU. Those that spin are known by their samples (spin_waits.h). This adds those that
// sleep, and tells which of either are really for another rank.
#pragma once

#include "analyzer/waits/roles.h"

namespace perfwrap::model {

void find_device_waits(const Measurements& model, const Roles& roles, Graph& graph);

}  // namespace perfwrap::model
