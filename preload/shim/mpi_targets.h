// Finds the function that a wrapper stands in front of.
//
// That is nearly always the next global symbol, the same for every caller. But libraries loaded
// with RTLD_LOCAL, such as mpi4py and a solver with serial MPI stubs, each have their own. Then the
// answer depends on who calls.
#pragma once

#include <atomic>

#include "preload/shim/mpi_library.h"

namespace perfwrap::shim {

struct Target {
  void* symbol;   // null if there is none
  bool recorded;  // false for a library other than the one that load_library() identifies
};

// One for each wrapper. Zero is its initial state.
class TargetCache {
 public:
  [[gnu::always_inline]] Target find(const char* name, const void* caller) {
    if (void* symbol = known()) [[likely]] {
      return {symbol, true};
    }
    return find_for_caller(name, caller);
  }

  // Null unless it is the same for every caller, and has been found.
  [[nodiscard]] void* known() const {
    return as_pointer<void>(global_.load(std::memory_order_relaxed));
  }

 private:
  Target find_for_caller(const char* name, const void* caller);
  std::atomic<uintptr_t> global_;
};

}  // namespace perfwrap::shim
