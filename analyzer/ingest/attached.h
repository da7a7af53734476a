// A job that was attached to has totals from before the run. These take them away.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

// A thread that was born during the run stays as it is. An older one is born at its start.
void forget_past(Thread& thread, const std::optional<spool::ThreadIo>& first_io);
void forget_past(Process& process);

}  // namespace perfwrap::ingest
