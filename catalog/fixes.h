// Advice in the words of the user's own software. For a topic, the first row whose software the job
// shows is taken. A row for Software::Any must make sense for a C or Fortran program.
#pragma once

#include <map>
#include <span>
#include <string>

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
  Recompiling,
  KeepCompiled,
  SlowProducer,  // "that function", or "what it does"
  TimeOuts,
  FeedDevice,  // twice the number of those that prepare its work
  FewerCopies,
  Divide,  // the number of cores
  Exchanges,
  WholeMessages,
  UnevenRanks,
  OneOfTeam,
  UnevenWorkers,
  Refilling,
  EarlyTaskwait,
  Asynchronous,
  TakingTurns,
  BlockingTask,
  Blocking,
  Pauses,
  NoSpinning,
  OwnSums,
  OwnLocks,
  OrderedSection,
  KeepArrays,
  FewerAllocations,
  LessCollecting,
  LessText,
  LargerRegions,
  LargerChunks,
  WindowLocks,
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

bool enters_ordered_section(std::string_view function);
// For a call of a library that takes a lock inside. Null if nothing is known of it.
const char* lockless_twin_of(std::string_view function);
// The variables by which glibc's allocator never gives memory back to the kernel.
std::map<std::string, std::string> keep_freed_memory();

}  // namespace perfwrap::catalog
