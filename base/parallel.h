#pragma once

#include <algorithm>
#include <deque>
#include <future>

#include "base/cpu_set.h"

namespace perfwrap {

// Calls make(index) for each index below `count` on several threads, and take(index, result) on
// this one, in order. Only as many results wait as there are threads.
template <class Make, class Take>
void make_in_parallel(size_t count, Make make, Take take) {
  // A login node is shared.
  constexpr int kMostThreads = 8;
  const auto threads =
      static_cast<size_t>(std::clamp(CpuSet::of_thread(0).size(), 1, kMostThreads));
  // Where no thread can be started, the work is done when it is asked for.
  const auto policy =
      count > 1 && threads > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::deque<std::future<std::invoke_result_t<Make, size_t>>> making;
  for (size_t started = 0, taken = 0; taken < count; ++taken) {
    for (; started < count && making.size() <= threads; ++started)
      making.push_back(std::async(policy, std::ref(make), started));
    take(taken, making.front().get());
    making.pop_front();
  }
}

}  // namespace perfwrap
