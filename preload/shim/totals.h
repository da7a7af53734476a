// What the calling thread has used. These need a Permit, and use no thread-local data.
#pragma once

#include <sys/resource.h>

#include "schemas/journal.h"

namespace perfwrap::shim {

// `who` is as for getrusage.
rusage usage_of(int who);
uint64_t cpu_ns_of(const rusage& usage);

// All that can be known without opening a file.
journal::Totals own_totals();
bool is_only_thread();
// Adds the rest. Only for a process with one thread. False if /proc cannot be read.
bool add_from_proc(journal::Totals& totals, int32_t own_tid);

}  // namespace perfwrap::shim
