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

  [[nodiscard, gnu::always_inline]] bool has_handles(Word array) const {
    const char* now = as_pointer<char>(array);
    if (size == 8) [[likely]] {
      return memcmp(now, handles.data(), 8) == 0;
    }
    return has_handles_from<0>(now);
  }

  // No loop, for which the wrapper would have to save a register.
  template <size_t At>
  [[nodiscard, gnu::always_inline]] bool has_handles_from(const char* now) const {
    if constexpr (At == kMostRequests * sizeof(Word)) {
      return true;
    } else {
      return At == size ||
             (memcmp(now + At, &handles[At], 4) == 0 && has_handles_from<At + 4>(now));
    }
  }

  const void* caller;  // null if there is none
  void* symbol;
  mpi::Site* site;
  uint64_t table_time;
  std::array<Word, 5> given, forwarded;  // they differ where the caller ignores the statuses
  size_t size;                           // of the handles, in bytes
  alignas(Word) std::array<char, kMostRequests * sizeof(Word)> handles;
  std::array<uint64_t, kMostRequests * kMaxStatusSize / 8> statuses;
};

}  // namespace perfwrap::shim
