// Stores the call paths, and each thread's time in them.
#pragma once

#include "report/write/write.h"

namespace perfwrap::db {

// By path: whether there is room for it. The time of the others goes to a marker in their caller.
std::vector<bool> choose_paths(const Analysis& analysis, const Detail& detail);

void write_call_tree(const Database& database, const Analysis& analysis,
                     const std::vector<bool>& is_kept, const Detail& detail);

}  // namespace perfwrap::db
