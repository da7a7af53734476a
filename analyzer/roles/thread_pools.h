// The pools among the threads of one process, and the threads that serve them.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/roles/groups.h"

namespace perfwrap::model {

struct ThreadPools {
  using Slot = std::vector<int>;  // threads that replaced each other, and then their OpenMP teams
  std::vector<std::vector<Slot>> pools;  // none if the process has fewer than two workers
  std::vector<int> coordinators;
};

// `entries` is from find_entries(), and `facts` from member_of(). Both are by thread.
ThreadPools find_thread_pools(const Recording& recording, const std::vector<int>& threads,
                              const std::vector<int>& entries, const std::vector<Member>& facts);

}  // namespace perfwrap::model
