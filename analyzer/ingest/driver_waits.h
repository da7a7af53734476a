// The kernel shows a thread that is blocked in a GPU's driver as it does one that waits for a disk.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

// Tells them apart by their stacks. What a wait in the driver is for stays unknown.
Recording without_drivers_as_storage(Recording recording);

}  // namespace perfwrap::model
