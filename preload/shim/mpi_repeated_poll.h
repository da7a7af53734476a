// A thread's last empty poll of a few requests. While the next ones are the same in every argument,
// the wrapper need store nothing before it calls MPI. That matters to a program that misses the
// cache between its polls, since each store would queue behind those misses.
#pragma once

#include <cstring>

#include "preload/shim/mpi_requests.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::shim {

struct RepeatedPoll {
  static constexpr int kMostRequests = 4;
  using Unit = uint32_t;  // a handle is one or two of these

  [[nodiscard, gnu::always_inline]] bool has_handles(Word array) const {
    for (uint32_t i = 0; i < units; ++i) {
      Unit unit = 0;
      memcpy(&unit, as_pointer<Unit>(array) + i, sizeof(unit));
      if (unit != handles[i]) return false;
    }
    return true;
  }

  const void* caller;  // null if there is none
  void* symbol;
  mpi::Site* site;
  uint64_t table_time;
  std::array<Word, 5> given, forwarded;  // they differ where the caller ignores the statuses
  uint32_t units;
  alignas(Word) std::array<Unit, kMostRequests * sizeof(Word) / sizeof(Unit)> handles;
  std::array<uint64_t, kMostRequests * kMaxStatusSize / 8> statuses;
};

}  // namespace perfwrap::shim
