// The CPU time that a pool spends on handing over tasks and results. It counts only in a pool that
// does so all the time: with very short turns, or with much data for its work.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

struct Dispatch {
  double messages = 0;           // 0 if the pool is not such a one
  std::map<int, double> shares;  // of each member's and feeder's CPU time, by thread
};

// `forking_s` is the kernel time of each thread that restarts account for.
Dispatch measure_dispatch(const Model& model, const Team& team, const std::vector<int>& feeders,
                          const std::map<int, double>& forking_s);

}  // namespace perfwrap::model
