// MPI calls as OTF2's regions, messages and collectives.
#pragma once

#include "report/export/otf2/location.h"

namespace perfwrap::render::otf2 {

// Calls that have no events for their messages.
struct Omissions {
  int64_t folded = 0, without_communicator = 0;
};

void write_calls(const db::Trace& trace, int64_t process, const db::Trace::Thread& thread,
                 Definitions& definitions, Location& location, Omissions& omissions);

}  // namespace perfwrap::render::otf2
