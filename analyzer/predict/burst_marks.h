// Where the threads of a burst depend on each other: the graph's edges, the births and the locks,
// as steps that take no time of their own.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

struct ThreadMarks {
  TimeSpan life;            // within the burst
  std::vector<Wait> idle;   // in order. One that is woken ends where the thread could run again
  std::vector<Step> marks;  // in order of their ends
};

struct BurstMarks {
  std::map<int, ThreadMarks> threads;
  std::vector<Step> closing;  // the steps of the last lane
  int gates = 0, locks = 0;
};

// For these threads, which lived in the burst.
BurstMarks mark_burst(const Model& model, const Part& burst, const std::vector<int>& threads);

}  // namespace perfwrap::model
