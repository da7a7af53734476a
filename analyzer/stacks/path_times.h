// A thread's time by call path. Samples only divide what the ledger has measured: in each stretch
// of the run, those of one state share the thread's time in that state.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

enum class TimeKind : uint8_t { Cpu, CpuInMpi, Queued, Blocked };

struct PathTime {
  int window = 0;
  TimeKind kind = TimeKind::Cpu;
  PathId path;
  CallMarker below = CallMarker::None;  // what the time was, below that path or without one
  double seconds = 0;
  int samples = 0;
};

// They add up to the thread's account, state by state.
std::vector<PathTime> path_times(const Measurements& model, ThreadId thread);

}  // namespace perfwrap::model
