// How much of a thread runtime's CPU time is spinning. Native samples show it. /proc does not, so
// without them it is inferred.
#pragma once

#include "analyzer/ledger/ledger.h"

namespace perfwrap::model {

// Whether the thread gives up its CPU so often that it must be waiting in a loop of sched_yield.
bool yields_constantly(const Slice& slice);

// What one thread's native samples say.
class SampledSpin {
 public:
  SampledSpin(const Recording& recording, ThreadId thread, const Windows& windows);

  // Of this account. Nothing if the thread has too few samples, or too many that cannot be read.
  [[nodiscard]] std::optional<double> in(int window, const Account& account) const;

 private:
  struct Counts {
    double all = 0, spinning = 0, yielding = 0, unreadable = 0;
  };
  std::map<int, Counts> windows_;
  Counts total_;
};

// Moves time from kWorking and kInKernel to kSpinning. Returns how much of that was only inferred.
double find_spinning(const Recording& recording, NodeWindow& window);

}  // namespace perfwrap::model
