// For a job that hung or was killed: the call that each rank was in, and who had not come to it.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

struct LastCall {
  ProcessId process;
  const CallSite* site = nullptr;  // the call that it was in, or else the last that it made
  bool inside = false;
  int64_t since_ns = 0;      // it was in the call, or out of it, from then
  int64_t until_ns = 0;      // until it was last seen
  std::vector<int> missing;  // processes
  std::string place;         // that made the call, in words
  std::string doing;         // of one that was outside MPI, in words
  std::optional<int64_t> rank;
};

// One for each rank. None if no rank was inside a call when it was last seen.
std::vector<LastCall> find_last_calls(const Model& model);

}  // namespace perfwrap::model
