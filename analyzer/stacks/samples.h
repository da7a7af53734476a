// A thread's single samples, each at its time, for what must tell one piece of work from the next.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

struct Sample {
  enum Kind : uint8_t { kOnCpu, kSleeping, kAtStorage, kWaiting };

  int64_t time_ns = 0;
  StackId stack;
  double seconds = 0;  // that it stands for
  Kind kind = kOnCpu;
  bool is_import = false;
  bool is_plumbing = false;  // in a library's code that hands work over

  [[nodiscard]] bool is_own_work() const { return kind != kWaiting && !is_import && !is_plumbing; }
};

// In order: those with a stack, outside MPI calls and spinning. Spinning for a GPU is waiting.
std::vector<Sample> samples_of(const Measurements& model, ThreadId thread);

// Of a thread's samples at work.
bool mostly_passes_messages(const std::vector<Sample>& samples);

// Whether the stack is of a spin loop outside MPI and the thread runtimes.
bool spins_by_itself(const Measurements& model, StackId stack);

// The function that answers for the stack's time, or kNone.
int culprit_of(const Measurements& model, StackId stack);

}  // namespace perfwrap::model
