// A shell script sleeps by starting a program that does nothing else. That is no stage of the job.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// The threads of such programs, in order.
std::vector<int> find_pauses(const Measurements& model);

// A pause in which a worker ends is a poll for that worker, and those that lead up to it take no
// time of their own. Any other stays a fixed delay.
void infer_script_polls(const Measurements& model, const std::vector<int>& pauses, Graph& graph);

}  // namespace perfwrap::model
