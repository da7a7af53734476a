// Advice in the words of the user's own software. For a topic, the first row whose software the job
// shows is taken. A row for Software::Any must make sense for a C or Fortran program.
#pragma once

#include <span>

#include "catalog/software.h"

namespace perfwrap::catalog {

// The comments say what {0} and {1} stand for.
enum class Topic : uint8_t {
  ProcessCount,  // the number of workers
  ThreadCount,   // likewise
  InnerThreads,  // threads for each worker, and the number of workers
  ParentsThreads,
  OwnMask,         // the number of CPUs
  OwnGpu,          // the variable with the worker's number on its node
  ProcessBatches,  // tasks in a batch
  ThreadBatches,   // likewise
  Gil,
  Restarts,
  SlowProducer,  // "that function", or "what it does"
  UnevenRanks,
  UnevenWorkers,
  Asynchronous,
  TakingTurns,
  Blocking,
  LessMemory,
  LessSharedMemory,
  LessRendering,
  GpuRendering,
  FastInterface,
  OnlyTcp,
};

struct Advice {
  Topic topic;
  Software software;
  const char* text;
  const char* paste = "";
  bool is_of_worker = false;  // the worker itself must be seen in that software, not just the job
};

std::span<const Advice> all_advice();

}  // namespace perfwrap::catalog
