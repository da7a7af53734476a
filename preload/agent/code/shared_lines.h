// Tells when threads of one process fight over a cache line. A sample finds a thread at a given
// line only if it spends much of its time there. The addresses never leave the agent.
#pragma once

#include <cstdint>
#include <unordered_map>

namespace perfwrap::agent {

class SharedLines {
 public:
  struct Use {
    int tid = 0, cpu = 0;
    int64_t time_ns = 0;
    bool writes = false;
  };

  // Returns whether a thread on another CPU has used that line within `reach_ns`, and one of the
  // two wrote to it. Uses may come out of order.
  bool add(uint64_t address, const Use& use, int64_t reach_ns);

 private:
  // The latest use, and the latest by another thread.
  std::unordered_map<uint64_t, std::pair<Use, Use>> lines_;
};

}  // namespace perfwrap::agent
