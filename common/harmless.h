// Decides which of the job's words may be stored in files that are handed to others.
#pragma once

#include "schemas/spool.h"

namespace perfwrap {

// Also for a record that was read from a spool, which an earlier release may have written.
void keep_harmless(spool::Record& record);

}  // namespace perfwrap
