#include "preload/agent/code/shared_lines.h"

#include <cstdlib>

namespace perfwrap::agent {

bool SharedLines::add(uint64_t address, const Use& use, int64_t reach_ns) {
  constexpr uint64_t kLineBytes = 64;
  constexpr size_t kMostLines = 512;
  if (lines_.size() >= kMostLines) lines_.clear();
  auto& [latest, other] = lines_[address / kLineBytes];
  if (latest.tid != use.tid) other = latest;
  latest = use;
  return other.tid != 0 && other.cpu != use.cpu && (other.writes || use.writes) &&
         std::abs(use.time_ns - other.time_ns) <= reach_ns;
}

}  // namespace perfwrap::agent
