// A real scheduler is no fluid, and threads that spin take CPUs from those that work. Both are
// measured, as what the work would have got from an ideal scheduler and did not.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

// Gives the burst this machine, with the losses that show from when its lanes were at work.
void measure_losses(const Model& model, PartTrace& burst, Machine machine);
// For a part that only the ledger knows, which shows the spinning alone.
void estimate_losses(const Model& model, Machine& machine);

}  // namespace perfwrap::model
