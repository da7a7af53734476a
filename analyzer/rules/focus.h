// Where to look for a finding: which threads, and when.
#pragma once

#include "analyzer/predict/replay.h"
#include "schemas/finding.h"

namespace perfwrap::rules {

// Those that weigh a fair part of what the heaviest does.
std::vector<int> heaviest(const Weights& threads);
// The same by time in one state, among the threads that do the workers' work.
std::vector<int> threads_most_in(const model::Model& model, model::State state);

// The shortest part of the run that holds nearly all of the gain. Nothing if that is about the
// whole.
std::optional<Focus::Span> span_of_gain(const model::Model& model, const model::Outcome& before,
                                        const model::Outcome& after);

}  // namespace perfwrap::rules
