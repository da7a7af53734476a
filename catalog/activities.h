// What a thread does below a library's function. Only names that a stripped library still exports
// can be relied on, so these are mostly the entries that programs call.
#pragma once

#include <string_view>

#include "schemas/activity.h"

namespace perfwrap::catalog {

// Computing, unless it is known otherwise. Spinning is told by native_code_in().
Activity activity_in(std::string_view module, std::string_view function);
// Libraries that programs compile into themselves, so that they look like the user's own code.
bool is_bundled_formatter(std::string_view function);
// It waits on a semaphore, whose code looks like a lock's.
bool awaits_tasks(std::string_view function);
// It hands out iterations of a loop, or tasks.
bool deals_work(std::string_view function);
// It returns at once or sleeps, so CPU time in it is that of a loop which spins. The
// name may be that of a part of its wrapper.
bool only_tries(std::string_view function);
bool tries_lock(std::string_view function);
bool releases_lock(std::string_view function);
bool makes_thread(std::string_view function);

// These two are for a Python library's file.
bool formats_text(std::string_view file);
bool compiles(std::string_view file);

}  // namespace perfwrap::catalog
