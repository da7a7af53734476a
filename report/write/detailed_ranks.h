// Nobody reads the timelines of thousands of ranks that do the same. A report keeps those of
// typical ones and of outliers.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::db {

inline constexpr size_t kMostRanksInDetail = 2048;

// By thread: 1 for those of the other ranks. Empty unless there are more ranks than that.
std::vector<uint8_t> choose_brief_threads(const Recording& recording);

}  // namespace perfwrap::db
