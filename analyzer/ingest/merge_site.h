#pragma once

#include "analyzer/ingest/merge.h"

namespace perfwrap::ingest {

// Adds the file's fabric, GPUs, containers and connections, once its agent and its processes are
// the recording's last.
void merge_site(Recording& recording, SpoolFile& file, const Merged& merged,
                const Indices& processes);

}  // namespace perfwrap::ingest
