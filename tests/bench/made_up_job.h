// Writes the spool of an MPI job that never ran, as large as one likes. In each step every rank
// computes, sends to its right, receives from its left, and joins a reduction. One rank is slow in
// the second half of the run.
#pragma once

#include <cstdint>
#include <string>

namespace perfwrap {

struct MadeUpJob {
  int nodes = 1, ranks_on_node = 2;
  int64_t seconds = 10, calls = 1000;  // of all ranks together, roughly
  int64_t max_size_bytes = 0;

  [[nodiscard]] int ranks() const { return nodes * ranks_on_node; }
  [[nodiscard]] int slow_rank() const { return ranks() * 2 / 3; }
  // Makes the RUN folder.
  void write(const std::string& folder) const;
};

}  // namespace perfwrap
