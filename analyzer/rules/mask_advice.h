// Names who set a thread's mask, and how to stop them, in their own words.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/rules/finding.h"

namespace perfwrap::rules {

struct MaskAdvice {
  Strings causes;
  Fix fix;
};

// For the mask that the thread had at this time.
MaskAdvice advise_on_mask(const model::Model& model, int thread, int64_t time_ns);

}  // namespace perfwrap::rules
