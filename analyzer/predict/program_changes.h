// Changes to what the threads do.
#pragma once

#include "analyzer/predict/shares.h"

namespace perfwrap::model {

Change operator+(Change first, Change second);

// What is picked takes this share of its time.
Change scaled(Share share, double left);
// After that change the GPUs' work takes this share of its time, whatever became of the waits for
// it.
Change with_devices_at(double left, Change change);
// What is picked is divided among so many threads, with the same CPU time in all. What holds a lock
// or the GIL is not, unless `in_processes`.
Change divided(Share share, double threads, bool in_processes = false);
// These threads of one role share their work evenly at every moment.
Change evened_out(std::vector<int> threads);
Change with_even_teams();
// The role has this many members, who do the same work in all.
Change resized(RoleId role, int members);
// Whether that takes for granted that the work can be cut into other pieces.
bool must_divide_to_resize(const Trace& trace, RoleId role);

Change without_gil();
Change without_locks();
// Those that poll are woken instead.
Change without_polling();

}  // namespace perfwrap::model
