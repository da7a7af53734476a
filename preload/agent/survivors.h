// Processes that are still running when the recording ends.
#pragma once

#include <string>
#include <vector>

namespace perfwrap::agent {

// How many of these have the run's id in their environment. That finds a child that was orphaned
// before anyone saw it, and which has not announced itself yet or never will.
int64_t count_strays(const std::vector<int>& pids, const std::string& run_id);

// Puts an empty file in the journal's place for as long as any of these processes lives. Without it
// each of their children would start another agent, only to learn that the run is over.
void close_journal_to(const std::vector<int>& pids, const std::string& journal_path);

}  // namespace perfwrap::agent
