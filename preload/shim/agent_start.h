#pragma once

#include "schemas/journal.h"

namespace perfwrap::shim {

// Starts perfwrap-agent for this journal, so that the calling process never notices: it gets no
// child, no SIGCHLD and no fork handler runs. The agent holds none of its descriptors, since srun
// would wait for them. A failure shows as agent_pid -1.
void start_agent(const char* journal_path, journal::Journal& journal);

}  // namespace perfwrap::shim
