// The calls by which one thread deals with the others, as far as its steps can be told from them.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

struct Trail {
  struct Call {
    int64_t time_ns = 0;
    // Calls with one symbol do the same: a kind of call on one channel, or an MPI call site with
    // one peer. kNone for one that says nothing of steps, such as a lock's.
    int symbol = kNone;
    uint8_t kind = 0;  // as in Hidden::calls
    bool receives = false, gives = false;
  };
  struct Symbol {
    std::string function;  // of MPI
    bool meets_all = false;
  };
  // Calls that were only counted.
  struct Hidden : TimeSpan {
    std::array<double, waits::kCountedClasses> calls{};
  };

  std::vector<std::vector<Call>> stretches;  // in order, and each without a hole
  std::vector<Symbol> symbols;
  std::vector<Hidden> hidden;
  double resolution_ns = 0;  // of its times
  bool has_uncounted_time = false;
  // By kind: whether the calls that are counted are not the same as those that are timed.
  std::array<bool, waits::kCountedClasses> is_partial{};
};

class WaitTrails {
 public:
  explicit WaitTrails(const Recording& recording);
  [[nodiscard]] Trail of(ThreadId thread) const;
  // Of the few threads that make most calls.
  [[nodiscard]] std::vector<Trail> of_busiest() const;

 private:
  const Recording& recording_;
  std::map<uint64_t, ThreadId> users_;  // by channel: its only user, or kNone if it has several
};

// The stream's calls must be held here.
Trail trail_of(const MpiStream& stream);

}  // namespace perfwrap::model
